"""A single run: its folder, its summary, its bits, and what may not reach them."""

import contextlib
import os
import pty
import re
import subprocess
import sys

import pytest

from folders import CUDA_FP32, FILES, arrays, contents, each_back_end, stamps
from harness import (
    ROOT,
    TRAINER,
    random_bars,
    read_csv,
    read_summary,
    run,
    shared,
    train,
    trainer,
    write_bars,
    write_config,
)
from pins import PINS, assert_pinned, pinned_config


def test_the_summary_and_the_traces_agree(tiny_run):
    summary, metrics = read_summary(tiny_run), read_csv(tiny_run / "metrics.csv")
    assert [(row["epoch"], row["step"]) for row in metrics] == [("1", "16"), ("2", "32")]
    assert [row["epoch"] for row in read_csv(tiny_run / "isv.csv")] == ["1", "2"]
    best = metrics[-1]  # no earlier epoch of so short a run is clearly better
    assert summary["best_epoch"] == int(best["epoch"]) == int(metrics[-1]["best_epoch"])
    assert summary["validation_t"] == float(best["validation_t"])
    assert (summary["seed"], summary["device"], summary["precision"]) == (1, "cpu", "fp32")
    ranges = [(part["begin"], part["end"]) for part in summary["ranges"].values()]
    assert ranges == [(512, 2400), (2400, 3200), (3200, 4000)]
    assert summary["ranges"]["test"]["from"] == read_csv(tiny_run / "test_ledger.csv")[0]["time"]
    timings = summary["timings"]
    assert all(0 < timings[phase] < timings["total"] for phase in ("setup", "training", "checkpoint", "backtest"))


def test_config_ini_repeats_the_run(tiny_run, tmp_path):
    done = trainer("--config", tiny_run / "config.ini", cwd=tmp_path)
    assert contents(tmp_path / "runs/config-seed-1") == contents(tiny_run)
    assert re.search(r"^epoch 2/2 .* steps/s .* left .* validation [-+]\d", done.stderr, re.MULTILINE)
    assert "\r" not in done.stderr
    assert "hold" in done.stdout.lower()
    assert ("no edge on validation" in done.stdout) == (read_summary(tiny_run)["validation_t"] < 3)


def test_a_terminal_gets_one_line_redrawn(tiny_config, tmp_path):
    screen, terminal = pty.openpty()
    command = [TRAINER, "--config", tiny_config, "--out", tmp_path / "run"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    shown = ""
    with contextlib.suppress(OSError):  # which ends a terminal's output; one read may give only a part
        while part := os.read(screen, 65536):
            shown += part.decode()
    os.close(screen)
    assert re.search(r"\repoch 1/2[^\n]*\repoch 2/2[^\n]*\n", shown)


def test_only_force_overwrites(tmp_path):
    out = tmp_path / "run"
    train(out)
    (out / "notes.txt").write_text("mine")
    before = stamps(out)
    assert "--force" in train(out, {"run.seed": 2}, status=2).stderr
    assert train(out, {}, "--force", "--resume", status=2)
    assert train(out, {"fold.train_end": "99%"}, "--force", status=2)
    assert stamps(out) == before
    train(out, {"run.seed": 2}, "--force")
    assert read_summary(out)["seed"] == 2
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("changes", "flags", "status", "said"),
    [
        ({"data.file": "absent.csv"}, [], 2, "absent.csv"),
        ({"train.envs": 16_000_000, "train.replay_steps": 1_000_000}, [], 2, "MB"),
        ({}, ["--dry-run"], 0, ""),
    ],
)
def test_nothing_is_written_unless_training_starts(tmp_path, changes, flags, status, said):
    assert said in train(tmp_path / "run", changes, *flags, status=status).stderr
    assert not (tmp_path / "run").exists()


def test_min_t_keeps_the_fold_flat(tiny_run, tmp_path):
    assert any(float(row["units"]) for row in read_csv(tiny_run / "test_ledger.csv"))
    t = read_summary(tiny_run)["validation_t"]
    assert "stays flat" in train(tmp_path / "flat", {"fold.min_t": t + 0.01}).stdout
    assert {(row["action"], row["units"]) for row in read_csv(tmp_path / "flat/test_ledger.csv")} == {("flat", "0")}
    train(tmp_path / "traded", {"fold.min_t": t})
    assert read_summary(tmp_path / "traded")["test"] == read_summary(tiny_run)["test"]


def test_a_run_for_use_has_no_test(tmp_path):
    train(tmp_path / "run", {"fold.validation_end": "100%"})
    summary = contents(tmp_path / "run")["summary.json"]
    assert summary["test"] is None
    assert summary["ranges"]["test"] is None


def test_the_referee_agrees(tmp_path):
    referee = shared("referee/check_run.py")
    bars = [bar | {"symbol": f"C{index // 150}"} for index, bar in enumerate(random_bars(3000))]
    data = write_bars(tmp_path / "bars.csv", bars)
    costs = {"multiplier": 20, "lot": 1, "commission": 0.02, "slippage": 0.001, "funding_long": 5, "funding_short": -1}
    train(tmp_path / "run", {"data.file": data, "fold.embargo_bars": 7} | {f"market.{k}": v for k, v in costs.items()})
    assert read_summary(tmp_path / "run")["test"]["trades"] > 3
    (tmp_path / "read.csv").write_text(trainer("bars", data).stdout)
    assert "agree over 593 bars" in run(sys.executable, referee, tmp_path / "run", tmp_path / "read.csv").stdout


def train_on_spliced_bars(out, splice, back_end):
    """The bars from `splice` on, and a column of the user's, are those of another market."""
    bars = random_bars(3000)[:splice] + random_bars(3000, seed=2, sigma=2e-3)[splice:]
    data = write_bars(out.with_suffix(".csv"), [bar | {"mine": bar["close"] * bar["volume"]} for bar in bars])
    train(out, back_end | {"data.file": data, "data.features": "mine", "run.epochs": 3, "train.envs": 128})
    weights = {name: bits for name, bits in arrays(out / "last.h5").items() if name.startswith(("weights/", "target/"))}
    assert weights
    return weights, (out / "isv.csv").read_text(), read_csv(out / "test_ledger.csv")


@each_back_end
def test_no_look_ahead(tmp_path, back_end):
    train_end, test_begin = 1800, 2400
    weights, isv, ledger = train_on_spliced_bars(tmp_path / "unspliced", 3000, back_end)
    assert train_on_spliced_bars(tmp_path / "after-training", train_end, back_end)[:2] == (weights, isv)
    assert train_on_spliced_bars(tmp_path / "in-training", train_end - 100, back_end)[0] != weights

    spliced = train_on_spliced_bars(tmp_path / "in-test", test_begin + 300, back_end)[2]
    assert spliced[:300] == ledger[:300]
    assert len({row["action"] for row in ledger[:300]}) > 1
    # The first changed bar is traded on a decision from the close before it.
    assert (spliced[300]["action"], spliced[300]["units"]) == (ledger[300]["action"], ledger[300]["units"])
    assert spliced[300]["fill_price"] != ledger[300]["fill_price"]


@pytest.mark.pinned
@pytest.mark.parametrize(
    ("changes", "env"),
    [
        pytest.param({}, {}, id="one-thread"),
        pytest.param({"run.threads": 2}, {}, id="two-threads"),
        pytest.param({}, {"TRAINER_SIMD": "portable"}, id="portable"),
        pytest.param({}, {"TRAINER_SIMD": "avx2"}, id="avx2"),
        pytest.param({}, {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-FMA4,-AVX2,-AVX512F"}, id="glibc-without-fma"),
        pytest.param(CUDA_FP32, {}, id="cuda", marks=pytest.mark.gpu),
    ],
)
@pytest.mark.parametrize("pin", PINS)
def test_the_pinned_hash(tmp_path, pin, changes, env):
    out = tmp_path / "run"
    trainer("--config", pinned_config(pin, tmp_path / "pinned.ini", changes), "--out", out, env=env)
    if "TRAINER_SIMD" in env:
        assert read_summary(out)["timings"]["hardware"] in (env["TRAINER_SIMD"], "portable", "neon")
    assert_pinned(pin, out)


def test_the_manual_opens_the_files(tmp_path):
    pytest.importorskip("pandas")
    trainer("--config", write_config(tmp_path / "fold.ini"), cwd=tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/files.md").read_text(), re.DOTALL)
    printed = run(sys.executable, "-W", "error", "-c", "\n".join(examples), cwd=tmp_path).stdout
    assert all(text in printed for text in ("(72, 64) float32", "[train]", "dd_floor.target", "validation_return"))


def test_the_manual_names_every_column_and_member(tiny_run):
    manual, summary = (ROOT / "docs/files.md").read_text(), read_summary(tiny_run)
    names = [*read_csv(tiny_run / "metrics.csv")[0], *summary, *summary["timings"], *FILES]
    names += {name.split("/")[0] + "/" for name in arrays(tiny_run / "last.h5")}
    assert [name for name in names if f"`{name}`" not in manual] == []
