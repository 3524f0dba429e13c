"""The user's own columns and trading hours, through whole runs."""

import random
import shutil
from datetime import datetime, time
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from folders import CPU, CUDA_FP32, contents, each_back_end
from harness import random_bars, read_csv, read_summary, run, shared, train, write_bars

LEARNING = {
    "run.epochs": 3,
    "train.steps_per_epoch": 128,
    "train.learning_rate": 0.002,
    "train.tau": 0.05,
    "train.gamma": 0.5,
    "market.cost_bps": 0,
    "data.features": "tip",
}


def with_tip(ahead=1, count=4000):
    """Bars with a column that holds the return `ahead` bars on."""
    bars = random_bars(count + ahead)
    return [bar | {"tip": later["close"] / later["open"] - 1} for bar, later in zip(bars, bars[ahead:], strict=False)]


def run_on(folder, bars, changes, **options):
    return train(folder / "run", {"data.file": write_bars(folder / "bars.csv", bars)} | changes, **options)


def weights_of(folder, bars, changes, **options):
    folder.mkdir()
    run_on(folder, bars, changes, **options)
    return read_summary(folder / "run")["weights_hash"]


def share_of_moves_earned(folder, bars):
    ledger = read_csv(folder / "run/test_ledger.csv")
    moves = [bar["close"] - bar["open"] for bar in bars[-len(ledger) :]]
    sides = [(float(row["units"]) > 0) - (float(row["units"]) < 0) for row in ledger]
    return sum(side * move for side, move in zip(sides, moves, strict=True)) / sum(map(abs, moves))


def with_noise(bars, count):
    """Adds `count` columns that tell nothing, and returns data.features with the tip last."""
    rng, names = random.Random(2), [f"noise{i}" for i in range(count)]
    for bar in bars:
        bar |= {name: rng.randint(0, 9) for name in names}
    return ",".join([*names, "tip"])


@each_back_end
@pytest.mark.parametrize("builtin", ["true", "false"])
def test_a_leak_is_learned_and_warned_of(tmp_path, back_end, builtin):
    bars = with_tip()
    done = run_on(tmp_path, bars, LEARNING | back_end | {"data.builtin_features": builtin})
    assert share_of_moves_earned(tmp_path, bars) > 0.9
    assert "'tip' looks like a leak" in done.stderr


@each_back_end
def test_the_last_of_192_columns_is_seen(tmp_path, back_end):
    bars = with_tip()
    done = run_on(tmp_path, bars, LEARNING | back_end | {"data.features": with_noise(bars, 191)})
    assert share_of_moves_earned(tmp_path, bars) > 0.8
    assert "'tip' looks like a leak:" in done.stderr


@pytest.mark.gpu
@pytest.mark.parametrize(("builtin", "noise"), [("false", 0), ("true", 0), ("true", 70), ("true", 191)])
def test_a_gpu_gives_the_cpu_s_bits(tmp_path, builtin, noise):
    bars = with_tip(0, 2000)
    changes = {"data.features": with_noise(bars, noise), "data.builtin_features": builtin, "data.feature_lag": 2}
    changes |= {"market.session": "03:00-21:00"}
    assert weights_of(tmp_path / "cpu", bars, changes | CPU) == weights_of(tmp_path / "gpu", bars, changes | CUDA_FP32)


@each_back_end
def test_without_built_in_features_the_volume_is_not_seen(tmp_path, back_end):
    bars = with_tip(0, 2000)
    quiet = [bar | {"volume": 1} for bar in bars]
    changes = back_end | {"data.features": "tip", "data.builtin_features": "false"}
    assert weights_of(tmp_path / "a", bars, changes) == weights_of(tmp_path / "b", quiet, changes)
    changes["data.builtin_features"] = "true"
    assert weights_of(tmp_path / "c", bars, changes) != weights_of(tmp_path / "d", quiet, changes)


@each_back_end
def test_a_lag_takes_the_leak_away(tmp_path, back_end):
    bars = with_tip()
    done = run_on(tmp_path, bars, LEARNING | back_end | {"data.feature_lag": 1})
    assert abs(share_of_moves_earned(tmp_path, bars)) < 0.2
    assert "leak" not in done.stderr.replace(str(tmp_path), "")


def test_a_lag_delays_by_exactly_so_many_bars(tmp_path):
    def lagged(lag):
        bars = [bar | {"tip": (index + lag) ** 2 % 17} for index, bar in enumerate(random_bars(2000))]
        for bar in bars[: 3 - lag]:  # so that its memory starts at the same bar too
            bar["tip"] = ""
        return weights_of(tmp_path / str(lag), bars, {"data.features": "tip", "data.feature_lag": lag})

    assert lagged(0) == lagged(3)


@each_back_end
def test_columns_are_scaled_by_the_training_range_alone(tmp_path, back_end):
    bars, changes = with_tip(0, 2000), back_end | {"data.features": "tip"}
    louder = bars[:1200] + [bar | {"tip": 1000 * bar["tip"]} for bar in bars[1200:]]
    assert weights_of(tmp_path / "a", bars, changes) == weights_of(tmp_path / "b", louder, changes)


def test_leading_empty_cells_extend_the_warm_up(tmp_path):
    bars = [bar | {"tip": ""} if index < 720 else bar for index, bar in enumerate(with_tip(0))]
    run_on(tmp_path, bars, {"data.features": "tip"})
    assert "2024-01-01T12:00:00Z" in read_summary(tmp_path / "run")["ranges"]["train"].values()


def test_a_column_that_is_constant_in_training_is_refused(tmp_path):
    bars = [bar | {"tip": 0.1} if index < 2400 else bar for index, bar in enumerate(with_tip(0))]
    assert "'tip' is constant" in run_on(tmp_path, bars, {"data.features": "tip"}, status=2).stderr
    assert not (tmp_path / "run").exists()


def test_a_run_on_few_bars_warns_that_they_are_learned_by_heart(tmp_path):
    daily = random_bars(900, sigma=0.01, seconds=86400)
    done = run_on(tmp_path, daily, {"train.batch": 2048, "run.epochs": 1})
    assert "each of the 28 training bars would be drawn about 1170 times" in done.stderr


def test_the_machine_s_zone_and_locale_change_no_file_of_a_run(tmp_path):
    if not shutil.which("localedef") or not Path("/usr/share/i18n/locales/tr_TR").exists():
        pytest.skip("the Turkish locale cannot be built")
    # It has a decimal comma, and a capital I whose small letter is no i.
    run("localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / "tr_TR")
    foreign = {"TZ": "Asia/Tokyo", "LOCPATH": str(tmp_path), "LC_ALL": "tr_TR"}
    assert run("locale", "decimal_point", env=foreign).stdout == ",\n"
    bars = write_bars(tmp_path / "bars.csv", with_tip(0, 2000))
    changes = {
        "data.file": bars,
        "data.features": "TIP",
        "fold.train_end": "2024-01-01 21:00",
        "TRAIN.EPSILON_END": 0.5,
    }
    changes |= {
        "data.timezone": "Europe/Paris",
        "market.session": "03:00-21:00",
        "market.session_zone": "Europe/London",
    }
    train(tmp_path / "here", changes, env={"TZ": "UTC", "LC_ALL": "C"})
    # glibc leaks its copy of LOCPATH when a library opens a locale. The run above is checked for leaks.
    train(tmp_path / "there", changes, env=foreign | {"LSAN_OPTIONS": "detect_leaks=0"})
    assert contents(tmp_path / "here") == contents(tmp_path / "there")


def test_nq_is_flat_outside_new_york_s_hours(tmp_path):
    settings = {
        "data.file": shared("data/series/nq_future_1m.csv.gz"),
        "market.session": "09:30-16:00",
        "market.session_zone": "America/New_York",
        "market.allow_short": "false",
        "market.cost_bps": 0,
        "market.funding_long": -10000,  # paid to stay long
        "train.learning_rate": 0.002,
        "train.tau": 0.05,
        "train.steps_per_epoch": 128,
        "fold.train_end": "2024-10-20",
        "fold.validation_end": "2024-10-27",
        "fold.count": 3,
    }
    train(tmp_path / "run", settings)
    ledger = read_csv(tmp_path / "run/test_ledger.csv")
    clocks = [datetime.fromisoformat(row["time"]).astimezone(ZoneInfo("America/New_York")) for row in ledger]
    held = [float(row["units"]) != 0 for row in ledger]
    assert sum(held) > 1000
    outside = [i for i, clock in enumerate(clocks) if held[i] and not time(9, 30) <= clock.time() < time(15, 59)]
    # Thanksgiving, the day after, and Christmas Eve close early. The next bar's fill cannot be called back.
    early = [
        i
        for i, (a, b) in enumerate(pairwise(clocks), 1)
        if time(9, 30) < a.time() < time(15, 58) and (b - a).total_seconds() > 3 * 3600
    ]
    assert [f"{clocks[i - 1]:%m-%d}" for i in early] == ["11-28", "11-29", "12-24"]
    assert set(outside) <= set(early)
    assert read_summary(tmp_path / "run")["test"]["nights_held"] == sum(held[i - 1] for i in early) > 0
