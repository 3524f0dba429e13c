"""One account's ledger, bar by bar: its equity, its positions and its fills."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .. import InputError
from ..maths.stats import Array
from .files import Table, column_types, numbers, plain, read_columns, read_csv, reading
from .runs import Run

TRADE_COLUMNS = ["time", "close", "units", "fill_price"]


def read_equity(run: Run, count: int) -> Array:
    """At each of the test's `count` bars, from 1, with the last position sold at the last close."""
    equity, test = read_columns(run.equity_file, ["equity"])["equity"], run.test()
    if len(equity) != count or not np.isclose(equity[-1], test.final_equity, 1e-9):
        raise InputError(f"{run.equity_file}: it does not end where summary.json says, after {count} bars")
    equity[-1] -= test.closing_cost
    return equity / test.capital


def read_positions(folds: list[Run]) -> Table:
    """`time` and, of one instrument, `close` and `units`; of a basket, `gross_exposure` and `net_exposure`."""
    names = ["time", "gross_exposure", "net_exposure"] if folds[0].is_basket else ["time", "close", "units"]
    parts = [read_columns(run.equity_file, names) for run in folds]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def read_fills(run: Run, symbol: str | None = None) -> Table:
    """Of a basket, the rows of one symbol. A bar without a fill has its close in place of the fill's price."""
    with reading(run.folder / "test_ledger.csv") as path, path.open("rb") as file:
        table = read_csv(file, column_types(TRADE_COLUMNS) | ({} if symbol is None else {"symbol": pa.string()}))
        if symbol is not None:
            spelt = next(cell for cell in (*table["symbol"].unique().to_pylist(), symbol) if plain(cell) == symbol)
            table = table.filter(pc.field("symbol") == spelt)
        fills = table.drop_columns("fill_price").append_column(
            "fill_price", table["fill_price"].fill_null(table["close"])
        )
        return numbers(fills, TRADE_COLUMNS)
