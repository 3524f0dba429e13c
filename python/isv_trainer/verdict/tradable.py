"""The checks of whether the backtest could have been traded: survivors, slow columns, delistings and financing."""

from math import isfinite, nan

from ..figures.evidence import UNSTATED_RATES, Evidence
from ..folders.tradability import MANY_INSTRUMENTS
from .checks import NO_EDGE, TOO_OLD, Check, above_zero, of_alpha, yearly
from .words import counted, listed, percent

CHARGES = {"financed": "on what is borrowed or sold short", "over_cash": "forgone on cash"}
HOW_TO_STATE = (
    "State the rate for cash as market.cash_rate or market.cash_rate_column, with what a short position owes in "
    "dividends and borrowing fees as market.funding_short. Futures need none: set market.financing = none."
)


def explains(evidence: Evidence, attack: str) -> bool:
    """Whether there is an alpha that luck does not give, and the attack takes most of it."""
    before, after = evidence.attacked["costed"], evidence.attacked.get(attack)
    return after is not None and before.over_time[0] > 0 and after.iqm < before.iqm / 2


def survivors(evidence: Evidence, members: Evidence) -> Check:
    found = evidence.tradability.survivors
    if found is False:
        shown = f"fewer than {MANY_INSTRUMENTS} instruments, or some end or leave"
        return Check("survivors", True, 0, shown if evidence.is_basket else "one instrument")
    if members.survivorship_free:
        return Check("survivors", True, 0, "you vouch that the instruments were not chosen by having survived")
    if found is None:
        return Check("survivors", None, nan, TOO_OLD)
    reason = (
        "The instruments are a list of survivors: none of them ever ends or leaves, so those that failed are missing, "
        "and whatever was small or had fallen is sure to recover. Add the delisted ones, with data.universe_column for "
        "an index; or, if none was left out, vouch for the list with data.survivorship_free = true."
    )
    profited = any(evidence.estimates[name].over_time[0] > 0 for name in ("alpha", "total_return"))
    return Check("survivors", False, 1, "no instrument ever ends or leaves", NO_EDGE, reason, first=profited)


def slow_columns(evidence: Evidence, members: Evidence) -> Check:
    """A column that was cleared before training is not among those found. One cleared later was still delayed."""
    found, cleared = evidence.tradability.slow_columns, members.cleared_features
    folded = {name.casefold() for name in cleared}
    columns = evidence.sample.folds[0].names("data.features") if found is None else list(found)
    if all(name.casefold() in folded for name in columns):
        shown = f"you cleared {', '.join(cleared)}, and no other column is slow" if cleared else "no column is slow"
        return Check("slow_columns", True, 0, shown)
    if found is None or not (alpha := evidence.attacked.get("delayed")):
        return Check("slow_columns", None, nan, TOO_OLD)
    delays = listed([f'"{name}" delayed by {counted(bars, "bar")}' for name, bars in found.items()])
    reason = (
        f"It rests on a slow column: with {delays}, one period, alpha is {yearly(alpha)}. A figure is often dated at "
        "the start of the period that it is about, long before it was published. Date it when it was known, or delay "
        "it with data.feature_lag; or, if you are sure that it was known at the bar's close, clear it with "
        f"data.cleared_features = {', '.join(dict.fromkeys([*cleared, *found]))}."
    )
    if any(name.casefold() in folded for name in found):
        reason += " Those that you cleared after training were delayed too: train again to judge the others alone."
    check = of_alpha("slow_columns", alpha, reason, f" with {delays}")
    check.first = explains(evidence, "delayed")
    return check


def delistings(evidence: Evidence) -> Check:
    vanished = evidence.tradability.vanished
    if vanished == 0:
        return Check("delistings", True, 0, "nothing that was held long vanished after a deep fall")
    if vanished is None or not (alpha := evidence.attacked.get("delisted")):
        return Check("delistings", None, nan, TOO_OLD)
    seeds = len(evidence.records)
    positions = counted(vanished, "long position") + (f" of {seeds} seeds" if seeds > 1 else "")
    reason = (
        "It does not survive delistings: it held instruments that vanish from the file after a fall of 30% or more, "
        f"and was paid their last close. With a total loss on those ({positions}), alpha is {yearly(alpha)}. Give "
        "what holders got, as a column delisting_return or as a last close of 0, and train again."
    )
    check = of_alpha("delistings", alpha, reason, f" with a total loss on {positions}")
    check.first = explains(evidence, "delisted")
    return check


def breaks_even(evidence: Evidence, charge: str) -> str:
    if not evidence.attacked["costed"].iqm > 0:
        return "it has no alpha at any rate"
    rate = evidence.break_even_rates[charge]
    return f"it breaks even at {percent(rate)} a year" if isfinite(rate) else "no rate takes its alpha"


def financing(evidence: Evidence) -> Check:
    if evidence.tradability.financing_stated:
        return Check("financing", True, 0, "it is stated")
    if not (rates := evidence.break_even_rates):
        return Check("financing", None, nan, TOO_OLD)
    # Of those that fail, or else of both, the one whose rate has the least room.
    charge = min(rates, key=lambda name: (above_zero(evidence.attacked[name]), rates[name] / UNSTATED_RATES[name]))
    alpha, even = evidence.attacked[charge], breaks_even(evidence, charge)
    charged = f"{UNSTATED_RATES[charge]:.0%} a year {CHARGES[charge]}"
    reason = (
        f"It does not survive financing: no rate was stated, so money was free. With {charged}, alpha is "
        f"{yearly(alpha)}; {even}. {HOW_TO_STATE}"
    )
    check = of_alpha("financing", alpha, reason, f" with {charged}; {even}")
    # So high a charge sinks many a false alpha that has another cause.
    check.first = explains(evidence, charge) and not any(explains(evidence, other) for other in ("late", "undoubted"))
    return check


def notes(evidence: Evidence, edge: bool, checks: list[Check]) -> list[str]:
    """What an edge takes on trust."""
    found, by_name, said = evidence.tradability, {check.name: check for check in checks}, []
    if edge and not found.financing_stated:
        said.append(f"No rate for financing was stated, and the edge survives one: {by_name['financing'].shown}.")
    if found.survivors is not False and evidence.survivorship_free:
        said.append("You vouch that the instruments were not chosen by having survived.")
    if edge and (cleared := evidence.cleared_features):
        said.append(f"You cleared {listed(cleared)}, so the edge need not survive a delay there.")
    return said
