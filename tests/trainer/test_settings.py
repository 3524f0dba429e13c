"""The command line, settings files on disk, --dry-run, and the pages that describe them."""

import configparser
import re
import shlex

import pytest

from harness import ROOT, random_bars, sets, shared, trainer, write_bars, write_config
from stock_panel import make_panel

COMMANDS = ["train", "sweep", "eval", "act", "bars", "isv", "audit", "bench", "info"]


def dry_run(config, changes=None, **options):
    return trainer("--config", config, "--dry-run", *sets({"run.device": "cpu"} | (changes or {})), **options)


def resolved(text):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return parser


def figures(text, label):
    """The numbers on the dry run's line of that label."""
    [line] = re.findall(rf"^;\s+{label}\s\s+(.*)", text, re.MULTILINE)
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", line)]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_made_of_documented_flags(command):
    text = trainer(command, "--help").stdout
    flags = set(re.findall(r"^  (--[\w-]+)", text, re.MULTILINE))
    example = shlex.split(text.split("example:")[1])
    assert example[0] == "trainer"
    assert {word for word in example if word.startswith("--")} <= flags
    section = (ROOT / "docs/commands.md").read_text().split(f"\n## {command}\n")[1].split("\n## ")[0]
    assert set(re.findall(r"^\| `(--[\w-]+)", section, re.MULTILINE)) == flags - {"--help"}


@pytest.mark.parametrize("words", ["help", "help --help", "help -h", "help help"])
def test_help_on_help_is_the_overview(words):
    assert trainer(*words.split()).stdout == trainer("--help").stdout


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("", "--config FILE"),
        ("swep", "did you mean sweep?"),
        ("fold.ini", "did you mean --config fold.ini?"),
        ("--confg a.ini", "did you mean --config?"),
        ("--config", "--config needs a value"),
        ("--config --dry-run", "--config needs a value"),
        ("--config a --config=b", "given twice"),
        ("--config a --force=yes", "takes no value"),
        ("--config a --force --resume", "give one"),
        ("--config a run.seed=2", "no use for 'run.seed=2'"),
        ("--config missing.ini", "missing.ini: No such file"),
        ("--config .", "a folder"),
        ("--config /dev/zero", "longer than"),
        ("--config /dev/null", "data.file"),
        ("--config /dev/null --set run.sed=1", "--set: there is no setting run.sed; did you mean run.seed?"),
        ("sweep --config a --out b", "needs --seeds"),
        ("eval --out b", "needs a CHECKPOINT"),
        ("info --json", "takes no --json"),
    ],
)
def test_a_bad_command_exits_2_and_writes_nothing(tmp_path, words, said):
    done = trainer(*words.split(), status=2, cwd=tmp_path)
    assert said in done.stderr
    assert not done.stdout
    assert not list(tmp_path.iterdir())


def test_info_and_version_agree():
    version = trainer("--version").stdout
    assert re.fullmatch(r"trainer \d+\.\d+\.\d+\n", version)
    assert trainer("info").stdout.startswith(version)


def test_the_settings_page_is_the_table():
    table, page, heading = {}, {}, None
    for line in trainer("help", "settings").stdout.splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and section != "isv":
            key, default, meaning, allowed = re.fullmatch(r"(\w+) = (\S*) +; (.*) \((.*)\)", line).groups()
            table[f"{section}.{key}"] = [default, allowed, meaning]
    for line in (ROOT / "docs/settings.md").read_text().splitlines():
        if line.startswith("## "):
            heading = re.fullmatch(r"## \[(\w+)\]", line)
        elif heading and line.startswith("| `"):
            key, *rest = (cell.strip().strip("`") for cell in line.strip("|").split("|"))
            page[f"{heading[1]}.{key}"] = rest
    assert len(table) > 50
    assert page == table


def test_paths_start_from_the_file_or_from_the_working_directory(tmp_path):
    folder = tmp_path / "my configs"
    (folder / "bars").mkdir(parents=True)
    bars = random_bars(3000)
    first = write_bars(folder / "bars/a.csv", bars[:1500])
    second = write_bars(folder / "bars/b.csv", bars[1500:])
    odd = write_bars(tmp_path / "BTCUSD, 240 #1.csv", bars)

    outputs = []
    for typed in ("bars/a.csv, bars/b.csv", '"bars/a.csv, bars/b.csv"', r"bars\a.csv,.\bars\b.csv"):
        write_config(folder / "a.ini", {"data.file": typed})
        outputs.append(dry_run("my configs/a.ini", cwd=tmp_path).stdout)
        assert resolved(outputs[-1])["data"]["file"] == f"{first}, {second}"
    outputs.append(dry_run(folder / "a.ini", {"data.file": odd.name}, cwd=tmp_path).stdout)
    assert f'file = "{odd}"' in outputs[-1]
    assert len({text.split("; Data")[1] for text in outputs}) == 1

    # The printout is a settings file that comes to the same.
    (folder / "again.ini").write_text(outputs[-1])
    assert dry_run(folder / "again.ini").stdout == outputs[-1]


def test_dry_run_gives_ranges_costs_sizes_and_memory(tmp_path):
    closes = [100, 101] * 2500
    bars = [
        bar | dict.fromkeys(("open", "high", "low", "close"), c)
        for bar, c in zip(random_bars(5000), closes, strict=True)
    ]
    changes = {"market.multiplier": 10, "market.lot": 1, "market.slippage": 0.25, "risk.leverage": 2}
    config = write_config(tmp_path / "a.ini", {"data.file": write_bars(tmp_path / "a.csv", bars)} | changes)
    text = dry_run(config, cwd=tmp_path).stdout

    assert resolved(text)["market"]["cost_bps"] == "0"
    assert re.search(r"train +2024-01-01T08:32:00Z to 2024-01-03T01:59:00Z +2488 bars", text)
    assert re.search(r"test +2024-01-03T18:40:00Z to 2024-01-04T11:19:00Z +1000 bars", text)
    assert figures(text, "typical bar") == [99.5]
    assert figures(text, "one side") == [24.9, 25.0]
    assert figures(text, "least")[:2] == [12, 101]  # 2 x 100,000 x 0.25 x 0.25 / 1010, in whole lots
    assert figures(text, "greatest") == [200, 100, 2]
    assert (
        figures(dry_run(config, {"train.replay_steps": 100_000}).stdout, "total")[0] > figures(text, "total")[0] + 100
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "a.ini"]


def test_a_run_that_cannot_fit_is_refused_with_the_figures(tiny_config):
    done = dry_run(tiny_config, {"train.envs": 1_000_000, "train.replay_steps": 1_000_000}, status=2)
    assert re.search(r"needs \d+ MB", done.stderr)


def test_daily_bars_warn_and_cannot_keep_a_session(tmp_path):
    daily = {"data.file": write_bars(tmp_path / "daily.csv", random_bars(5000, sigma=0.01, seconds=86400))}
    assert "by heart" in dry_run(ROOT / "configs/fold.ini", daily | {"train.batch": 4096}).stderr
    assert "by heart" not in dry_run(ROOT / "configs/shares.ini", daily | {"data.adjust": False}).stderr
    assert (
        "market.session"
        in dry_run(ROOT / "configs/fold.ini", daily | {"market.session": "09:30-16:00"}, status=2).stderr
    )


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "configs").glob("*.ini")))
def test_every_example_config_is_valid(name, tmp_path):
    bars = {"data.synthetic": "null", "data.bars": 3000}
    if name == "futures.ini":
        files = {"data.file": "futures_daily.csv.gz", "market.instruments": "futures_daily.symbols.csv"}
        bars = {key: shared(f"data/baskets/{file}") for key, file in files.items()}
    if name == "stocks.ini":
        make_panel(days=700).to_csv(tmp_path / "stocks.csv", index=False)
        bars = {"data.file": tmp_path / "stocks.csv"}
    assert "; Ranges of fold 1" in dry_run(ROOT / "configs" / name, bars).stdout


@pytest.mark.parametrize(
    ("name", "series", "rolls"), [("nq", "nq_future_1m", 8), ("eurusd", "eurusd_1m", 0), ("btcusd", "btcusd_1m", 0)]
)
def test_example_configs_suit_real_series(name, series, rolls):
    done = dry_run(ROOT / f"configs/{name}.ini", {"data.file": shared(f"data/series/{series}.csv.gz")})
    assert figures(done.stdout, "rolls") == [rolls]
    assert "by heart" not in done.stderr
