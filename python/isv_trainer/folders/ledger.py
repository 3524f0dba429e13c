"""One account's ledger, bar by bar: its equity, its positions and its fills."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import InputError
from ..maths.stats import before, ratio
from .files import Table, column_types, numbers, read_columns, read_csv, reading
from .runs import Run

TRADE_COLUMNS = ["time", "close", "units", "fill_price"]
EXPOSURES = ["gross_exposure", "net_exposure"]


def read_course(run: Run, count: int) -> Table:
    """At each of the test's `count` bars: `equity`, `turnover` and, of a basket, the EXPOSURES.

    Equity starts from 1, and the last position is sold at the last close.
    """
    course, test = read_columns(run.equity_file, ["equity", "traded", *EXPOSURES * run.is_basket]), run.test()
    equity = course["equity"]
    if len(equity) != count or not np.isclose(equity[-1], test.final_equity, 1e-9):
        raise InputError(f"{run.equity_file}: it does not end where summary.json says, after {count} bars")
    course["turnover"] = ratio(course.pop("traded"), before(equity, test.capital))
    equity[-1] -= test.closing_cost
    return course | {"equity": equity / test.capital}


def read_positions(folds: list[Run]) -> Table:
    """`time` and, of one instrument, `close` and `units`; of a basket, the EXPOSURES, `equity` and `traded`."""
    names = ["time", *EXPOSURES, "equity", "traded"] if folds[0].is_basket else ["time", "close", "units"]
    parts = [read_columns(run.equity_file, names) for run in folds]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def read_fills(run: Run, symbol: str | None = None) -> Table:
    """Of a basket, the rows of one symbol, spelt exactly as the files spell it.

    A bar without a fill has its close in place of the fill's price.
    """
    with reading(run.folder / "test_ledger.csv") as path, path.open("rb") as file:
        table = read_csv(file, column_types(TRADE_COLUMNS) | ({} if symbol is None else {"symbol": pa.string()}))
        if symbol is not None:
            table = table.filter(pc.field("symbol") == symbol)
        fills = table.drop_columns("fill_price").append_column(
            "fill_price", table["fill_price"].fill_null(table["close"])
        )
        return numbers(fills, TRADE_COLUMNS)
