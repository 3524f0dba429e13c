"""The page's tables by year, by fold and by month."""

from calendar import month_abbr
from collections import defaultdict

from ..figures import breakdowns
from ..figures.evidence import Evidence
from ..verdict.words import Rows, aligned_change, date, decimals, fixed, percent, times
from .markup import Markup, coloured, section, table


def years_table(evidence: Evidence, ensemble: Evidence | None) -> Rows:
    years, seeds = breakdowns.by_year(evidence), len(evidence.records)
    show = aligned_change([each.policy for each in years])
    held = aligned_change([each.buy_and_hold for each in years])
    columns: dict[str, list[str]] = {
        "year": [date(each.last)[:4] for each in years],
        "days": [f"{each.days:,}" for each in years],
        "return": [coloured(each.policy, show) for each in years],
        "seeds in profit": [f"{each.seeds_in_profit} of {seeds}" for each in years if seeds > 1],
        "ensemble": [coloured(each.policy, show) for each in breakdowns.by_year(ensemble)] if ensemble else [],
        "volatility": [percent(each.volatility) for each in years],
        "Sharpe ratio": [decimals(each.sharpe) for each in years],
        "turnover": [times(each.turnover) for each in years],
        "gross exposure": [fixed(100 * each.gross_exposure, 0) + "%" for each in years if evidence.is_basket],
        "net exposure": [fixed(100 * each.net_exposure, 0, "+") + "%" for each in years if evidence.is_basket],
        evidence.benchmark_name: [held(each.buy_and_hold) for each in years],
    }
    return list(zip(*([title, *cells] for title, cells in columns.items() if cells), strict=True))


def folds_table(evidence: Evidence, ensemble: Evidence | None) -> Rows:
    folds = breakdowns.by_fold(evidence)
    show = aligned_change([each.policy for each in folds])
    held = aligned_change([each.buy_and_hold for each in folds])
    rows = [["fold", "from", "to", "return", "seeds in profit", evidence.benchmark_name]]
    for run, fold in zip(evidence.sample.folds, folds, strict=True):
        cells = [str(run.fold), date(fold.first), date(fold.last), coloured(fold.policy, show)]
        rows.append([*cells, f"{fold.seeds_in_profit} of {len(evidence.records)}", held(fold.buy_and_hold)])
    if len(evidence.records) == 1:
        rows = [[*row[:-2], row[-1]] for row in rows]
    if ensemble:
        column = ["ensemble", *(coloured(fold.policy, show) for fold in breakdowns.by_fold(ensemble, evidence))]
        rows = [[*row[:-1], cell, row[-1]] for row, cell in zip(rows, column, strict=True)]
    return rows


def months_table(evidence: Evidence) -> Rows:
    """A row for each year, and a column for each month that any of them has."""
    found = breakdowns.by_month(evidence)
    show = aligned_change([each.policy for each in found])
    years: dict[str, dict[int, Markup]] = defaultdict(dict)
    for month in found:
        years[date(month.last)[:4]][int(date(month.last)[5:7])] = coloured(month.policy, show)
    months = sorted({month for cells in years.values() for month in cells})
    rows = [[year, *(cells.get(month, "") for month in months)] for year, cells in years.items()]
    return [["year", *(month_abbr[month] for month in months)], *rows]


def on_periods(evidence: Evidence, ensemble: Evidence | None) -> list[Markup]:
    typical = "Figures are interquartile means over seeds." if len(evidence.records) > 1 else ""
    remark = (
        "Return and turnover are totals over the year's test days; turnover is the notional traded, over equity. "
        f"Volatility and the Sharpe ratio are annualised from daily returns. {typical}"
    )
    return [
        section("By year", remark, table(years_table(evidence, ensemble))),
        section("By fold", typical, table(folds_table(evidence, ensemble))),
        section("By month", typical, table(months_table(evidence), "snug")),
    ]
