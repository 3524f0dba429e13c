"""The conditions of an edge, each with its figure and, should it fail, what to tell the user."""

from dataclasses import dataclass
from math import isfinite, nan

from ..figures.evidence import Evidence
from ..folders.runs import Leak
from ..maths import stats
from ..maths.resample import Estimate
from .words import change, counted, decimals, number, percent, probability, span

LEAST_BARS = 100  # two for each of the bootstrap's blocks
# A position that is bought and held has an exposure that drifts with the price. Regression reads that as a tiny alpha,
# and calls it significant far too often.
ONLY_THE_MARKET = 0.95
MOSTLY_FLAT = 0.95

EDGE, NO_EDGE, NOT_SHOWN, NO_VERDICT = "An edge", "No edge", "No edge shown", "No verdict"
PROMISING = "Promising, not proven"
STAYED_OUT = "It found nothing worth its costs, and stayed out"
TOO_OLD = "these files do not hold it"

TITLES = {
    "one_experiment": "one experiment",
    "out_of_sample": "unseen bars",
    "traded": "it traded",
    "enough_bars": "enough bars",
    "more_than_market": "more than the market",
    "alpha_over_time": "alpha over time",
    "alpha_over_seeds": "alpha over seeds",
    "alpha_over_both": "alpha over both",
    "deflated_alpha": "more than luck",
    "late_fills": "late fills",
    "real_costs": "real costs",
    "doubts": "doubted bars",
    "leaks": "leaks",
    "benchmark": "the benchmark's funding",
    "survivors": "survivors",
    "slow_columns": "slow columns",
    "delistings": "delistings",
    "financing": "financing",
}


@dataclass
class Check:
    name: str
    passed: bool | None  # None where the files cannot tell
    figure: float
    shown: str  # the figure, in words
    headline: str = NO_EDGE  # of the verdict, should this be the check that it names
    reason: str = ""
    interval: stats.Interval | None = None
    first: bool = False  # it explains a failure better than the checks of alpha do, so it is named before them

    @property
    def title(self) -> str:
        return TITLES[self.name]


def above_zero(estimate: Estimate) -> bool:
    return bool(estimate.over_both[0] > 0)


def yearly(estimate: Estimate) -> str:
    return f"{change(estimate.iqm)} a year ({span(estimate.over_both, change)})"


def of_alpha(name: str, estimate: Estimate, reason: str, detail: str = "") -> Check:
    shown = f"alpha {yearly(estimate)}{detail}"
    return Check(name, above_zero(estimate), estimate.iqm, shown, NO_EDGE, reason, estimate.over_both)


def one_experiment(differences: list[str], trials: int) -> Check:
    shown = counted(len(differences), "difference") + " among its runs" if differences else counted(trials, "trial")
    reason = (
        f"These runs are not one experiment: {'; '.join(differences[:3])}. "
        "Sweep again with one set of settings, under --force or into a new folder."
    )
    return Check("one_experiment", not differences, len(differences), shown, NO_VERDICT, reason, first=True)


def out_of_sample(evidence: Evidence) -> Check:
    seen = sum(run.overlap for run in evidence.runs)
    reason = (
        f"The policy was trained or chosen on {seen:,} of these bars, so they are no test of it. "
        "Evaluate it on later ones."
    )
    return Check("out_of_sample", not seen, seen, f"{seen:,} trained or chosen on", NO_VERDICT, reason, first=True)


def traded(evidence: Evidence) -> Check:
    """Being nearly always flat is no failure where the few trades show an edge.

    A basket that is sized by value may hold only its few best names, so it is flat only while it holds none.
    """
    flat = evidence.typical("time_out" if evidence.sizes and evidence.is_basket else "time_flat")
    trades, runs = evidence.typical("trades"), evidence.runs
    passed = bool(evidence.by_seed["trades"].any()) and (flat < MOSTLY_FLAT or above_zero(evidence.estimates["alpha"]))
    headline, why, out = NO_EDGE, f"it was flat on {percent(flat)} of the test bars", sum(run.kept_out for run in runs)
    if out:
        which = "" if len(runs) == 1 else " in any run" if out == len(runs) else f" in {out} of {len(runs)} runs"
        why = f"validation showed no edge{which} (validation_t was under fold.min_t), and {why}"
    reason = f"{STAYED_OUT}: {why}. Where these inputs foretell nothing that pays, that is the right answer."
    if 2 * out <= len(runs) and any(run.test().forced_flat.get("lot") for run in runs):
        headline = NO_VERDICT
        reason = "It wanted positions smaller than one lot, and so stayed out. Raise market.capital or risk.leverage."
    shown = f"{trades:,.0f} round trips, flat on {percent(flat)} of the bars"
    return Check("traded", passed, trades, shown, headline, reason, first=True)


def enough_bars(evidence: Evidence) -> Check:
    bars = len(evidence.calendar.time)
    reason = f"{counted(bars, 'test bar')} cannot tell skill from luck; it takes {LEAST_BARS} or more."
    return Check("enough_bars", bars >= LEAST_BARS, bars, counted(bars, "test bar"), NO_VERDICT, reason, first=True)


def more_than_market(evidence: Evidence) -> Check:
    share = evidence.typical("r_squared")
    reason = f"The policies only held the market, at a beta of {decimals(evidence.typical('beta'))}."
    shown = f"it explains {percent(share)} of the variance"
    return Check("more_than_market", share <= ONLY_THE_MARKET, share, shown, NO_EDGE, reason)


def of_luck(evidence: Evidence, trials: int, over_seeds: bool) -> list[Check]:
    alpha, deflated = evidence.estimates["alpha"], evidence.deflated_alpha
    found = f"Alpha is {change(alpha.iqm)} a year after costs"

    def over(name: str, interval: stats.Interval, others: str) -> Check:
        headline, reason = NOT_SHOWN, f"{found}, but other {others} could give {span(interval, change)}."
        if not alpha.iqm > 0:
            headline = NO_EDGE
            reason = f"{found}: the policies earned no more than a fixed share of the market would have."
        return Check(name, interval[0] > 0, alpha.iqm, span(interval, change), headline, reason, interval)

    seeds = over("alpha_over_seeds", alpha.over_seeds, "seeds")
    if len(evidence.records) < 2:
        shown, doubt = "one seed", "one seed may be a lucky one: run a sweep"
        if evidence.voters > 1:
            shown = f"{evidence.voters} seeds as one account"
            doubt = f"these are {shown}, which cannot show how far they differ: the report on their sweep does"
        reason = f"{found}, and above zero over time ({span(alpha.over_time, change)}). But {doubt}."
        seeds = Check("alpha_over_seeds", None, nan, shown, PROMISING, reason)
    reason = (
        f"{found}, but the best of {counted(trials, 'trial')} could do that by luck: the deflated probability is "
        f"{probability(deflated)}, under {stats.CONFIDENCE}."
    )
    shown = f"probability {probability(deflated)}, for {counted(trials, 'trial')}"
    return [
        over("alpha_over_time", alpha.over_time, "stretches of time"),
        *([seeds, over("alpha_over_both", alpha.over_both, "seeds and times")] if over_seeds else []),
        Check("deflated_alpha", deflated >= stats.CONFIDENCE, deflated, shown, NOT_SHOWN, reason),
    ]


def real_costs(evidence: Evidence) -> Check:
    if not (scrutiny := evidence.scrutiny):
        return Check("real_costs", None, nan, TOO_OLD)
    if not scrutiny.cost_stated:
        even = evidence.typical("break_even_bps")
        found = f"the trades break even at {number(even)} bps a side" if even > 0 else "it earns nothing before costs"
        reason = (
            f"No cost was given, so all that can be said is that {found}. "
            "Set market.cost_bps, or commission and slippage, to what you really pay."
        )
        return Check("real_costs", False, even, f"no cost was given; {found}", NO_VERDICT, reason, first=True)
    paid = evidence.typical("cost_bps")
    if not scrutiny.cost_raised:
        return Check("real_costs", True, paid, f"{number(paid)} bps a side, and no less than half the price step")
    if not (alpha := evidence.attacked.get("costed")):
        return Check("real_costs", None, nan, TOO_OLD)
    # One cheap bar of one instrument raises the cost, so the floor's mean may lie far under what was paid.
    step = f"the price step of {scrutiny.price_step:g}" if scrutiny.price_step else "each instrument's price step"
    floor, in_places = f"half {step}", scrutiny.least_cost_bps < paid
    if in_places and not above_zero(evidence.estimates["alpha"]):  # the floor is not why there is no alpha
        return Check("real_costs", True, paid, f"{number(paid)} bps a side, and on the whole more than {floor}")
    floor += " where that is more" if in_places else f", or {number(scrutiny.least_cost_bps)} bps a side"
    under = "on some bars the stated cost is under half the price step" if in_places else "the stated cost is too low"
    reason = (
        f"It does not survive real costs: {under}. Paying {floor}, alpha is {yearly(alpha)}. "
        "Add half the spread as market.slippage, and train again."
    )
    return of_alpha("real_costs", alpha, reason, f" at {floor}")


def doubts(evidence: Evidence) -> Check:
    if not (scrutiny := evidence.scrutiny):
        return Check("doubts", None, nan, TOO_OLD)
    if scrutiny.averaged:
        reason = (
            "The whole file is doubted: its returns follow each other as those of averaged prices do, such as "
            "Heikin-Ashi candles or moving means, and nobody can trade at an average. Use the prices that traded."
        )
        shown = "the prices look like averages"
        return Check("doubts", False, len(evidence.calendar.time), shown, NO_EDGE, reason, first=True)
    if not scrutiny.doubted_bars:
        return Check("doubts", True, 0, "no test bar is doubted")
    if not (alpha := evidence.attacked.get("undoubted")):
        return Check("doubts", None, nan, TOO_OLD)
    bars = counted(scrutiny.doubted_bars, "doubted bar")
    reason = (
        f"It rests on {bars}: without them alpha is {yearly(alpha)}. "
        "Mend or remove the bars that the reader's notes name, and train again."
    )
    return of_alpha("doubts", alpha, reason, f" without {bars}")


def late_fills(evidence: Evidence) -> Check:
    if not evidence.attacked:
        return Check("late_fills", None, nan, TOO_OLD)
    alpha, share = evidence.attacked["late"], evidence.first_bar_share
    held = f"; the first bar holds {percent(share)} of the profit" if isfinite(share) else ""
    reason = (
        f"It does not survive late fills: with each order filled one bar later, alpha is {yearly(alpha)}{held}. "
        "A bid-ask bounce, bad prints, stale prices, markets that close hours apart and a column that is a bar early "
        "all look like this: use mid prices or longer bars, or lag your columns."
    )
    return of_alpha("late_fills", alpha, reason, held)


def leak_in_words(leak: Leak) -> str:
    ahead = "the next bar" if leak.last_bar <= 1 else f"bars {leak.first_bar} to {leak.last_bar} ahead"
    often = percent(max(leak.hit_rate, 1 - leak.hit_rate))
    return f'"{leak.column}" foretold the direction of {ahead} {often} of the time'


def leaks(found: list[Leak] | None) -> Check:
    if found is None:
        return Check("leaks", None, nan, TOO_OLD)
    suspects = [leak for leak in found if not leak.cleared]
    if not suspects:
        cleared = ", ".join(leak.column for leak in found)
        return Check("leaks", True, 0, f"you cleared {cleared}" if found else "no column is suspected")
    names = ", ".join(leak.column for leak in suspects)
    reason = (
        f"A column may leak the future: {leak_in_words(suspects[0])}. Delay it with data.feature_lag; or, if you "
        f"are sure that it was known at the bar's close, clear it with data.cleared_features = {names}."
    )
    return Check("leaks", False, len(suspects), f"suspected: {names}", NO_EDGE, reason, first=True)


def benchmark(evidence: Evidence) -> Check:
    """It fails only where funding makes the difference. Where there is no alpha at all, other checks say so."""
    fair, alpha = evidence.without_free_funding, evidence.estimates["alpha"]
    flattered = above_zero(evidence.with_funding) or above_zero(alpha)
    reason = (
        "The profit is funding that any holder earns: against a benchmark with the same funding, alpha is "
        f"{yearly(fair)}. Hold the market for that, or check market.funding_long and funding_short."
    )
    check = of_alpha("benchmark", fair, reason, " against a holder who earns the same")
    held = evidence.typical("r_squared") > ONLY_THE_MARKET and evidence.with_funding.iqm > alpha.iqm
    check.passed = not flattered or (above_zero(fair) and not held)
    check.first = True
    return check
