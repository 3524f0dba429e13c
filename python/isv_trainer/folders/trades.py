"""One account's ledger, bar by bar, for the charts of its positions and trades."""

import csv

import numpy as np

from .files import Table, parse_columns, plain, read_columns, reading
from .runs import Run

TRADE_COLUMNS = ["time", "close", "units", "fill_price"]


def read_positions(folds: list[Run]) -> Table:
    """`time` and, of one instrument, `close` and `units`; of a basket, `gross_exposure` and `net_exposure`."""
    names = ["time", "gross_exposure", "net_exposure"] if folds[0].is_basket else ["time", "close", "units"]
    parts = [read_columns(run.equity_file, names) for run in folds]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def read_fills(run: Run, symbol: str | None = None) -> Table:
    """Of a basket, the rows of one symbol. A bar without a fill has its close in place of the fill's price."""
    with reading(run.folder / "test_ledger.csv") as path, path.open(encoding="utf-8-sig", errors="replace") as file:
        header = next(csv.reader([file.readline()]))
        time, close, units, fill = (header.index(name) for name in TRADE_COLUMNS)
        # Looking for the symbol's text first spares the parsing of most of a basket's lines.
        rows = csv.reader(line for line in file if line.strip() and (symbol or "").replace('"', '""') in line)
        own = rows if symbol is None else (row for row in rows if plain(row[header.index("symbol")]) == symbol)
        lines = (f"{row[time]},{row[close]},{row[units]},{row[fill] or row[close]}" for row in own)
        names = ",".join(TRADE_COLUMNS)
        return parse_columns(names, [names, *lines], TRADE_COLUMNS)
