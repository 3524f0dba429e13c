"""`trainer isv`: its views, and each flag on a run that provokes it."""

import json
import random
import re
import shutil
import statistics
import subprocess

import pytest

from harness import ROOT, TRAINER, random_bars, read_csv, read_summary, train, trainer, write_bars, write_config

RANDOM = {"train.epsilon_end": 1}  # what the envs do then owes nothing to the network


def report(*arguments):
    return json.loads(trainer("isv", *arguments, "--json").stdout)["runs"]


def provoke(tmp_path, changes):
    """Trains, and returns each slot's flag. The closing summary must have shown the same lines."""
    done = train(tmp_path / "run", changes)
    [run] = report(tmp_path / "run")
    lines = [f"{flag['level']}: {flag['slot']}: {flag['message']}" for flag in run["flags"]]
    assert set(lines) <= set((done.stdout + done.stderr).splitlines())
    assert set(lines) <= set(trainer("isv", tmp_path / "run").stdout.splitlines())
    return {flag["slot"]: flag for flag in run["flags"]}


def assert_flag(flag, level, kind, *words):
    assert (flag["level"], flag["kind"]) == (level, kind), flag
    assert all(re.search(word, flag["message"]) for word in words), flag


def column(folder, name):
    return [float(row[name]) for row in read_csv(folder / "isv.csv")]


def test_the_overview_and_a_slot_show_the_trace(tiny_run):
    [run] = report(tiny_run)
    table = trainer("isv", tiny_run, "--check").stdout
    assert (run["epochs"], run["finished"], len(run["slots"])) == (2, True, 22)
    for name, slot in run["slots"].items():
        values = column(tiny_run, name)
        expected = [values[0], values[-1], min(values), max(values)]
        assert [slot[key] for key in ("first", "last", "least", "greatest")] == expected
        [(*shown, sparkline)] = [line.split()[2:] for line in table.splitlines() if line.split()[1] == name]
        assert [float(cell) for cell in shown] == pytest.approx(expected, rel=1e-3)
        assert sparkline == ("▁▁" if values[0] == values[1] else "▁█" if values[0] < values[1] else "█▁")

    by_id = trainer("isv", tiny_run, "--slot", "452").stdout
    assert by_id == trainer("isv", tiny_run, "--slot", "reward_pos_cap").stdout
    expected = [column(tiny_run, f"reward_pos_cap{part}")[1] for part in ("", ".target", ".alpha", ".n")]
    assert [float(cell) for cell in by_id.splitlines()[3].split()] == pytest.approx([2, *expected], rel=1e-3)
    last = report(tiny_run, "--slot", "452")[0]["slots"]["reward_pos_cap"]["epochs"][1]
    assert list(last.values()) == [2, *expected]


def test_costs_that_no_trade_can_beat_leave_slots_unobserved(tmp_path):
    flags = provoke(tmp_path, {"market.cost_bps": 100, "risk.ruin": 0})
    for slot in ("reward_pos_cap", "win_hold", "aux_horizon"):
        assert_flag(flags[slot], "warning", "never_observed", "no trade won in 2 epochs", "market.cost_bps")
    assert "kelly_wins" not in flags  # the agent stays out, so the level of its sizing is no matter
    assert "was never observed" in trainer("isv", tmp_path / "run", "--check", status=1).stderr
    trainer("isv", tmp_path / "run", "--check", "--slot", "hold_rate")


def test_one_bar_episodes_close_no_trade(tmp_path):
    flags = provoke(tmp_path, {"train.episode_bars": 1})
    for slot in ("kelly_losses", "hold_pos_cap"):
        assert_flag(flags[slot], "warning", "never_observed", "no trade closed", "raise train.episode_bars")


def test_a_horizon_past_the_training_range_gives_no_label(tmp_path):
    flags = provoke(tmp_path, {"data.bars": 1000, "isv.aux_horizon": 240, "isv.hold_neg_cap": -8})
    assert_flag(flags["aux_accuracy"], "warning", "never_observed", "240 bars on", "isv.aux_horizon")
    assert_flag(flags["aux_horizon"], "note", "pinned", "at 240 by isv.aux_horizon")
    assert_flag(flags["hold_pos_cap"], "note", "pinned", "at 4 by isv.hold_neg_cap")


def test_rare_jumps_and_few_trades_make_the_hold_cap_oscillate(tmp_path):
    rng, bars, scale = random.Random(1), random_bars(4000), 1
    for bar in bars:
        bar["open"] *= scale
        scale *= rng.choice([0.98, 1.02]) if rng.random() < 0.004 else 1
        bar["close"] *= scale
        bar["high"], bar["low"] = max(bar["open"], bar["close"]), min(bar["open"], bar["close"])
    changes = {"data.file": write_bars(tmp_path / "jumps.csv", bars), "run.epochs": 16, "train.envs": 16}
    flags = provoke(tmp_path, RANDOM | changes)
    assert_flag(flags["hold_pos_cap"], "warning", "oscillates", r"about \d+ trades in 16 envs", "raise train.envs")
    trainer("isv", tmp_path / "run", "--check")


@pytest.mark.parametrize(
    ("leverage", "words"),
    [(1, "lie under the 10% bound: raise risk.leverage"), (2000, "over the 50% bound: lower risk")],
)
def test_drawdowns_put_the_floor_on_a_bound(tmp_path, leverage, words):
    flag = provoke(tmp_path, RANDOM | {"risk.leverage": leverage, "risk.ruin": 0})["dd_floor"]
    assert_flag(flag, "note", "on_bound", words)
    said = float(re.search(r"drawdowns of ([\d.]+)%", flag["message"])[1])
    assert said == pytest.approx(100 * column(tmp_path / "run", "dd_floor.target")[-1] / 1.5, rel=0.05)


def test_without_a_warm_start_a_slow_slot_lags(tmp_path):
    changes = RANDOM | {"run.epochs": 8, "train.episode_bars": 4096, "train.isv_warm_start": False}
    assert_flag(provoke(tmp_path, changes)["kelly_losses"], "note", "lags", "train.isv_warm_start = true")


def test_an_agent_that_stops_trading_leaves_slots_stale(tmp_path):
    changes = {"run.epochs": 24, "market.cost_bps": 10, "train.epsilon_end": 0, "train.learning_rate": 0.01}
    flag = provoke(tmp_path, changes)["win_hold"]
    counts = column(tmp_path / "run", "win_hold.n")
    assert_flag(flag, "note", "stale", f"last observed in epoch {counts.index(counts[-1]) + 1};", "no trade")


def test_an_agent_that_rightly_stays_out_raises_no_alarm(tmp_path):
    dear_walk = {"data.synthetic": "null", "market.cost_bps": 3, "reward.holding_charge": 1, "train.epsilon_end": 0.02}
    hasty = {"run.epochs": 12, "train.learning_rate": 0.01, "train.tau": 0.1, "data.memory": False}
    done = train(tmp_path / "run", dear_walk | hasty)
    assert read_summary(tmp_path / "run")["test"]["trades"] == 0
    assert "It found nothing worth its costs, and stayed out" in done.stdout
    assert [flag for flag in report(tmp_path / "run")[0]["flags"] if flag["kind"] != "stale"] == []
    assert "inputs_alive: market inputs that have earned weights" in trainer("isv", tmp_path / "run", "--check").stdout


def test_a_falling_schedule_is_no_flag_and_slots_json_lists_it(tmp_path):
    flags = provoke(tmp_path, {"run.epochs": 10, "train.settle_steps": 16, "isv.holding_charge": 0.01})
    rates = column(tmp_path / "run", "learning_rate")
    assert rates[-1] < rates[0] / 2
    assert flags.keys().isdisjoint({"learning_rate", "target_rate", "input_penalty", "inputs_alive"})
    assert_flag(flags["holding_charge"], "note", "pinned", "at 0.01")
    slots = json.loads((tmp_path / "run/slots.json").read_text())["slots"]
    assert slots == json.loads(trainer("isv", tmp_path / "run", "--json").stdout)["slots"]
    assert [slot["name"] for slot in slots] == [n for n in read_csv(tmp_path / "run/isv.csv")[0] if "." not in n][1:]
    [floor] = [slot for slot in slots if slot["name"] == "dd_floor"]
    assert [floor[key] for key in ("id", "cold", "low", "high", "cadence")] == [458, 0.25, 0.1, 0.5, "epoch"]


@pytest.mark.gpu
def test_the_demo_raises_no_warning_on_a_gpu(tmp_path):
    trainer("--config", ROOT / "configs/fold.ini", "--set", "run.device=cuda", "--out", tmp_path / "run")
    assert [flag for flag in report(tmp_path / "run")[0]["flags"] if flag["level"] == "warning"] == []


def test_a_sweep_is_shown_across_its_seeds(tmp_path, tiny_config):
    out = tmp_path / "sweep"
    trainer("sweep", "--config", tiny_config, "--seeds", "9-11", "--grid", "market.cost_bps=1,100", "--out", out)
    runs = report(out)
    assert [run["seed"] for run in runs] == [9, 10, 11] * 2
    cheap, dear = trainer("isv", out, "--follow").stdout.split("\n\n")
    assert "cost_bps=1/*: medians of 3 runs" in cheap
    assert "warning" not in cheap
    assert "warning: win_hold (all 3 runs): never observed" in dear
    [line] = [line for line in cheap.splitlines() if line.startswith("382")]
    slots = [run["slots"]["hold_rate"] for run in runs[:3]]
    expected = [
        pick(slot[key] for slot in slots)
        for key, pick in {"first": statistics.median, "last": statistics.median, "least": min, "greatest": max}.items()
    ]
    assert [float(cell) for cell in line.split()[2:6]] == pytest.approx(expected, rel=1e-3)


def test_follow_prints_each_epoch_of_a_live_run_once(tmp_path):
    config = write_config(tmp_path / "a.ini", {"run.epochs": 20})
    with subprocess.Popen([TRAINER, "--config", config, "--out", tmp_path / "run"], stdout=subprocess.DEVNULL) as live:
        lines = trainer("isv", tmp_path / "run", "--follow", "--slot", "hold_rate", timeout=120).stdout.splitlines()
    assert live.returncode == 0
    rows = [line.split() for line in lines if line.split()[0].isdigit()]
    assert [int(row[0]) for row in rows] == list(range(1, 21))
    assert [float(row[1]) for row in rows] == pytest.approx(column(tmp_path / "run", "hold_rate"), rel=1e-5)


def test_a_half_written_row_waits_and_a_damaged_one_is_refused(tmp_path, tiny_run):
    folder = shutil.copytree(tiny_run, tmp_path / "run")
    (folder / "summary.json").unlink()
    header, first, second = (folder / "isv.csv").read_text().splitlines(keepends=True)
    (folder / "isv.csv").write_text(header + first + second[:40])
    assert "1 of 2 epochs, not finished" in trainer("isv", folder).stdout
    (folder / "isv.csv").write_text(header)
    assert report(folder)[0]["slots"]["dd_floor"]["last"] is None
    assert "no epoch has ended" in trainer("isv", folder, "--check", status=1).stderr

    for text, said in [
        (header + first + "2,0.5\n", "isv.csv:3: the row has"),
        (header + second, "isv.csv:2: this should be epoch 1"),
        (header.replace("dd_floor.n", "other") + first, "dd_floor.n is missing"),
    ]:
        (folder / "isv.csv").write_text(text)
        assert said in trainer("isv", folder, status=2).stderr
    assert "no such folder" in trainer("isv", tmp_path / "none", status=2).stderr
    assert "no run here" in trainer("isv", ROOT / "configs", status=2).stderr
    assert "dd_floor (458)" in trainer("isv", tiny_run, "--slot", "floor", status=2).stderr


def test_the_isv_page_lists_every_slot_with_its_bounds(tiny_run):
    page = re.findall(r"^\| (\d+) \| `(\w+)` \| \S+ \| ([^|]+) \|", (ROOT / "docs/isv.md").read_text(), re.MULTILINE)
    bounds = dict(
        re.findall(
            r"^(\w+) = none +; pins the slot \(a number (.*), or none", trainer("help", "settings").stdout, re.MULTILINE
        )
    )
    expected = [(str(slot["id"]), name, bounds[name]) for name, slot in report(tiny_run)[0]["slots"].items()]
    assert [
        (id_, name, "from " + text.removeprefix("from ").replace(",", " to")) for id_, name, text in page
    ] == expected
