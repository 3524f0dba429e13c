"""What eval trades of other files, and how it and training read columns, sessions and costs."""

import random
from datetime import datetime, timezone

import numpy as np
import pytest

from harness import random_bars, read_csv, read_summary, train, trainer, write_bars

BARS = random_bars(1500, sigma=2e-3, seconds=1800)
for rng, bar in zip([random.Random(2)] * len(BARS), BARS, strict=True):
    bar |= {"a": rng.gauss(0, 1), "b": rng.gauss(50, 5)}
SMALL = {"data.warmup_bars": 50}


def ledger_of(out, bars, changes):
    train(out, SMALL | {"data.file": write_bars(out.with_suffix(".csv"), bars)} | changes)
    return read_csv(out / "test_ledger.csv")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    out = tmp_path_factory.mktemp("unseen") / "run"
    ledger_of(out, BARS[:1000], {"data.features": "a, b", "data.feature_lag": "1, 0"})
    return out


def test_of_a_longer_file_only_the_unseen_bars_are_traded(saved, tmp_path):
    done = trainer("eval", saved, "--data", write_bars(tmp_path / "longer.csv", BARS), "--out", tmp_path / "out")
    ledger = read_csv(tmp_path / "out/test_ledger.csv")
    assert (len(ledger), ledger[:200]) == (700, read_csv(saved / "test_ledger.csv"))
    assert read_summary(tmp_path / "out")["overlap"] == {"train": 0, "validation": 0}
    assert "warning" not in done.stderr


def test_features_go_by_name_and_keep_their_lags(saved, tmp_path):
    swapped = write_bars(tmp_path / "swapped.csv", [{"b": bar["b"]} | bar for bar in BARS[:1000]])
    trainer("eval", saved, "--data", swapped, "--set", "data.features=b,a", "--out", tmp_path / "out")
    assert read_csv(tmp_path / "out/test_ledger.csv") == read_csv(saved / "test_ledger.csv")


def test_each_column_has_its_own_lag(saved, tmp_path):
    shifted = [bar | {"a": before["a"]} for before, bar in zip([{"a": ""}, *BARS], BARS[:1000], strict=False)]
    assert ledger_of(tmp_path / "run", shifted, {"data.features": "a, b"}) == read_csv(saved / "test_ledger.csv")


def test_the_summary_s_notes_name_the_file_but_not_its_folder(tmp_path):
    ledger_of(tmp_path / "run", [BARS[0], *BARS], {})
    [note] = read_summary(tmp_path / "run")["data"]["notes"]
    assert note.endswith("line 3 of run.csv (2024-01-01)")


def hours_held(ledger):
    return {int(row["time"][11:13]) for row in ledger if float(row["units"])}


def test_the_session_is_in_the_data_s_zone_unless_it_has_its_own(tmp_path):
    session = {"market.session": "09:00-16:00", "data.timezone": "America/New_York"}
    assert hours_held(ledger_of(tmp_path / "local", BARS, session)) == set(range(14, 21))
    assert hours_held(ledger_of(tmp_path / "utc", BARS, session | {"market.session_zone": "UTC"})) == set(range(9, 16))


def test_an_order_from_before_an_early_close_opens_nothing_outside_the_session(tmp_path):
    """Every afternoon is missing, so that each day's last order meets a bar of the evening."""
    bars = [bar for bar in BARS if not 13 <= datetime.fromtimestamp(bar["time"], timezone.utc).hour < 18]
    assert hours_held(ledger_of(tmp_path / "run", bars, {"market.session": "09:00-16:00"})) == set(range(9, 13))


def test_spread_and_funding_are_paid_bar_by_bar(tmp_path):
    rng = random.Random(4)
    bars = [bar | {"spread": rng.randint(1, 8) / 64, "rate": rng.randint(-4, 4) / 2**14} for bar in BARS]
    ledger = ledger_of(tmp_path / "run", bars, {"market.spread_column": "spread", "market.funding_column": "rate"})
    units, cost = (np.array([float(row[name]) for row in ledger]) for name in ("units", "cost"))
    spread, rate, close = (
        np.array([bar[name] for bar in bars[-len(ledger) - 1 :]]) for name in ("spread", "rate", "close")
    )
    held = np.append(0, units[:-1])
    assert {-1, 1} <= set(np.sign(units))
    np.testing.assert_allclose(cost, abs(units - held) * spread[1:] / 2 + held * close[:-1] * rate[1:], atol=1e-9)
