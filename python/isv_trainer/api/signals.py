"""The user's own signal, joined to their bars and judged."""

import warnings
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from .. import InputError, TrainerWarning, tables
from ..places import TIMES
from .arguments import PathLike, Settings, flat
from .progress import Progress
from .results import Run, Sweep
from .sources import Bars, paths_of
from .training import sweep, train

Signal: TypeAlias = "str | pd.Series[Any] | pd.DataFrame | np.typing.ArrayLike"

SYMBOLS = ("symbol", "ticker", "tic", "instrument", "asset", "code", "permno")
USUAL_TRAINING = 0.6  # fold.train_end


def symbols_of(table: pa.Table) -> "pd.Series[str] | None":
    """None for one instrument."""
    names = {name.casefold(): name for name in table.column_names}
    found = next((table[names[name]] for name in SYMBOLS if name in names), None)
    symbols = None if found is None else found.cast(pa.string()).to_pandas()
    return symbols if symbols is not None and symbols.nunique() > 1 else None


def as_times(labels: Any) -> pd.DatetimeIndex | None:
    """Text counts only in the order year, month, day, which nobody can misread."""
    index = pd.Index(labels)
    if index.inferred_type == "string":
        if not index.unique().str.match(r"\d{4}-\d\d-\d\d").all():
            return None
    elif index.inferred_type not in ("datetime64", "datetime", "date"):
        return None
    try:
        return pd.DatetimeIndex(index).as_unit("ns")
    except (TypeError, ValueError):  # several offsets, or no such day
        return None


def times_of(table: pa.Table) -> pd.DatetimeIndex:
    named = [each for each in table.schema if each.name.casefold() in {tables.INDEX, *TIMES}]
    for field in [each for each in named + list(table.schema) if pa.types.is_temporal(each.type)] + named:
        if (times := as_times(table[field.name].to_pandas())) is not None:
            return times
    raise InputError("a signal is joined to the bars by time, and they have no datetimes: see pandas.to_datetime")


def as_keyed(signal: "pd.Series[Any]") -> "pd.Series[Any] | None":
    """With the time as the index's first level, and any symbol as its second. None where no level holds times."""
    levels = [signal.index.get_level_values(level) for level in range(signal.index.nlevels)]
    timed = {place: times for place, level in enumerate(levels) if (times := as_times(level)) is not None}
    if len(timed) != 1 or len(levels) > 2:
        return None
    place, time = timed.popitem()
    del levels[place]
    return signal.set_axis(pd.MultiIndex.from_arrays([time, levels[0].astype(str)]) if levels else time)


def by_key(signal: "pd.Series[Any]", times: pd.DatetimeIndex, symbols: "pd.Series[str] | None", weights: bool) -> Any:
    """A value dated where its instrument has no bar, such as a month's last Sunday, goes to the next bar."""
    own = pd.DatetimeIndex(signal.index.get_level_values(0))
    if (own.tz is None) != (times.tz is None):
        raise InputError("of the signal's times and the bars', only one have a zone: give both one, or neither")
    each_own = signal.index.nlevels > 1 and symbols is not None
    if (index := signal.index if each_own else own).has_duplicates:
        raise InputError(f"the signal has two values for {index[index.duplicated()][0]}")
    times = times.tz_convert(own.tz) if own.tz else times
    bars = pd.DataFrame({"time": times, "symbol": np.asarray(symbols) if each_own else "", "row": range(len(times))})
    given = pd.DataFrame({"time": own, "symbol": index.get_level_values(1) if each_own else "", "value": signal.array})
    given = given.astype({"symbol": bars["symbol"].dtype})
    if not len(given.merge(bars)):
        first = f"{symbols.iloc[0]} at {times[0]}" if each_own and symbols is not None else times[0]
        raise InputError(f"none of the signal's {len(signal):,} values lies at a bar; the bars start with {first}")
    if strays := sorted(set(given["symbol"]) - set(bars["symbol"])):
        told = f"{len(strays):,} of the signal's symbols have no bars and are left out, the first being {strays[0]}"
        warnings.warn(told, TrainerWarning, stacklevel=5)
    if weights and each_own:
        all_pairs = pd.MultiIndex.from_product([own.unique(), bars["symbol"].unique()], names=["time", "symbol"])
        given = given.set_index(["time", "symbol"]).reindex(all_pairs, fill_value=0.0).reset_index()
    if not each_own and symbols is not None:  # one value serves all the instruments of its time
        given = given.drop(columns="symbol").merge(pd.DataFrame({"symbol": symbols.unique()}), how="cross")
        bars["symbol"] = symbols
    given, bars = (each.astype({"symbol": object}).sort_values("time", kind="stable") for each in (given, bars))
    placed = pd.merge_asof(given, bars, on="time", by="symbol", direction="forward").dropna(subset="row")
    return placed.groupby(placed["row"].astype(int))["value"].last().reindex(range(len(times))).to_numpy()


def numbers(values: Any) -> Any:
    try:
        return values.to_numpy(float, na_value=np.nan) if isinstance(values, pd.Series) else np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the signal must hold numbers: {error}") from None


def by_row(
    signal: Signal, bars: object, times: pd.DatetimeIndex, symbols: "pd.Series[str] | None", weights: bool
) -> Any:
    """A number or NaN for each row of the bars. A weight that is missing beside others of its time is 0."""
    if isinstance(signal, pd.DataFrame):
        signal = signal.iloc[:, 0] if signal.shape[1] == 1 and symbols is None else pd.Series(signal.stack())
    values = numbers(signal)
    labels = bars.index if isinstance(bars, pd.DataFrame) and len(bars) == len(times) else pd.RangeIndex(len(times))
    if isinstance(signal, pd.Series) and not signal.index.equals(labels):
        series = pd.Series(values, signal.index)
        if (keyed := as_keyed(series.dropna())) is not None:
            return by_key(keyed, times, symbols, weights)
        alike = series.index.nlevels == labels.nlevels and not (labels.has_duplicates or series.index.has_duplicates)
        if not alike or not series.index.isin(labels).all():
            raise InputError("the signal's index must be that of the bars, or hold datetimes and, in a basket, symbols")
        values = series.reindex(labels).to_numpy()
    if values.shape != (len(times),):
        raise InputError(f"the signal has the shape {values.shape}, and the bars have {len(times):,} rows")
    return np.where(times.isin(times[~np.isnan(values)]) & np.isnan(values), 0.0, values) if weights else values


def warn_of_early_end(values: Any, times: pd.DatetimeIndex) -> None:
    """Where more bars follow the last forecast than ever lay between two."""
    steps = times.unique().sort_values()
    given = np.flatnonzero(steps.isin(times[~np.isnan(values)]))
    if (left := len(steps) - 1 - given[-1]) > np.diff(given).max(initial=0):
        told = f"the signal ends at {steps[given[-1]]}, and its last values are traded for {left:,} more bars"
        warnings.warn(told, TrainerWarning, stacklevel=4)


def filled(values: Any, times: pd.DatetimeIndex, symbols: "pd.Series[str] | None") -> Any:
    """A value holds until the next."""
    rows = pd.DataFrame({"time": times, "symbol": "" if symbols is None else symbols, "value": values})
    return rows.sort_values("time", kind="stable").groupby("symbol")["value"].ffill().sort_index().to_numpy()


def ranges_after(values: Any, times: pd.DatetimeIndex) -> dict[str, float]:
    """A signal that starts late is scaled on the first third of its time, and tested on the rest."""
    start = float((times.unique() < times[~np.isnan(values)].min()).mean())
    return {"fold.train_end": start, "fold.validation_end": start + (1 - start) / 3} if start > USUAL_TRAINING else {}


def joined(bars: Bars, signal: Signal, weights: bool) -> tuple[Bars, str, dict[str, object]]:
    """The bars with the signal as a column, that column's name, and the settings that follow from the two."""
    if paths_of(bars) is not None:
        if not isinstance(signal, str):
            raise InputError("with bars in a file, the signal must name a column of it: read them into a frame first")
        return bars, signal, {}
    table = tables.from_frame(bars)
    symbols = symbols_of(table)
    implied: dict[str, object] = {} if symbols is None else {"data.symbols": "all"}
    if isinstance(signal, str):
        return table, signal, implied
    times, name = times_of(table), "signal"
    values = by_row(signal, bars, times, symbols, weights)
    if np.isnan(values).all():
        raise InputError("the signal has no value")
    if not weights:
        warn_of_early_end(values, times)
    values = filled(values, times, symbols)
    while name in map(str.casefold, table.column_names):
        name += "_"
    return table.append_column(name, pa.array(values, from_pandas=True)), name, implied | ranges_after(values, times)


def judge(
    bars: Bars,
    signal: Signal,
    settings: Settings | None = None,
    out: PathLike | None = None,
    *,
    weights: bool = False,
    folds: int | None = None,
    config: PathLike | None = None,
    force: bool = False,
    progress: Progress = True,
) -> Run | Sweep:
    """Trades your own forecast or weights, and puts the result through every check. It needs no GPU.

        run = isv.judge(bars, signal=forecasts, settings={"market.cost_bps": 5})
        run.report()

    Nothing can tell which bars your model was fitted on. Give it none from the test range, and preferably none from
    the validation range, on which a forecast's scale is found. A value is traded at the open after its own bar.

    Args:
        bars: As for `train`, like `settings`, `out`, `config`, `force` and `progress`. A frame with several symbols
            is a basket.
        signal: The name of a column of the bars; a Series on their index, or on times and symbols; a frame with a
            column for each symbol; or an array with a value for each row. Given as values, each holds until the next,
            and one dated between two bars goes to the later. A signal that starts after 60% of the bars is tested on
            the last two thirds of its time, unless the settings give the ranges.
        weights: Hold the signal as shares of the equity. A weight that is missing beside others of its time is 0.
        folds: Walk forward in so many parts, finding the scale again for each. The result is then a Sweep.

    Raises:
        InputError: The signal, a setting, the bars or the folder cannot be used.
    """
    bars, name, implied = joined(bars, signal, weights)
    given = flat(settings)
    if "data.symbol" in given:
        implied.pop("data.symbols", None)
    if given.keys() & {"fold.train_end", "fold.validation_end"}:
        implied = {key: value for key, value in implied.items() if not key.startswith("fold.")}
    own = {"train.policy": "weights" if weights else "column", "data.signal": name}
    settings = (implied if config is None else {}) | given | own
    if folds is None:
        return train(bars, settings, out, config=config, force=force, progress=progress)
    return sweep(bars, [1], folds, None, settings, out, config=config, force=force, progress=progress)
