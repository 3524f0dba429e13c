"""Another platform's trainer against this one's. scripts/cross-check.sh builds both, and runs this file by name."""

import csv
import gzip
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
import zipfile
from datetime import datetime, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from folders import arrays, epochs_traced, saved_step, wait_until
from harness import TRAINER, random_bars, read_csv, read_summary, run, sets, write_bars, write_config
from pins import PINS, assert_pinned, pinned_config

PROGRAM = Path(os.environ["CROSS_TRAINER"])
THERE = [*shlex.split(os.environ["CROSS_EMULATOR"]), PROGRAM]
HERE = [TRAINER]
WINDOWS = PROGRAM.suffix == ".exe"
ODD_NAME = "Курсы 株 é [1]"


def spelt(path, command=THERE):
    """As that platform's users write it. Wine shows the root as the drive Z."""
    return "Z:" + str(path).replace("/", "\\") if WINDOWS and command is THERE else str(path)


def words(command, arguments):
    return [*map(str, command), *(spelt(word, command) if isinstance(word, Path) else str(word) for word in arguments)]


def call(command, *arguments, **options):
    return run(*words(command, arguments), **options)


def start(command, *arguments, **pipes):
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    return subprocess.Popen(words(command, arguments), **quiet | pipes)


def results(folder):
    """The tables, byte for byte, and the checkpoints' numbers."""
    found = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.csv")}
    assert found
    for path in folder.rglob("*.h5"):
        numbers = {name: bits for name, bits in arrays(path).items() if not name.endswith("settings")}
        found[str(path.relative_to(folder))] = numbers
    return found


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Bars, a config that names them, and a run of it here, in a folder with an awkward name."""
    folder = tmp_path_factory.mktemp("cross") / ODD_NAME
    folder.mkdir()
    write_bars(folder / "бары.csv", random_bars(3000, drift=2e-4))
    changes = {"data.file": "бары.csv", "data.timezone": "America/New_York", "market.cost_bps": 0.1, "run.epochs": 6}
    call(HERE, "--config", write_config(folder / "run.ini", changes), "--out", folder / "here")
    assert read_summary(folder / "here")["test"]["trades"] > 0
    return folder


@pytest.mark.parametrize("pin", PINS)
@pytest.mark.parametrize(("threads", "simd"), [(1, ""), (2, ""), (1, "portable"), (1, "avx2" if WINDOWS else "neon")])
def test_the_pinned_hash(tmp_path, pin, threads, simd):
    config = pinned_config(pin, tmp_path / "pinned.ini", {"run.threads": threads})
    call(THERE, "--config", config, "--out", tmp_path / "run", env={"TRAINER_SIMD": simd})
    assert not simd or read_summary(tmp_path / "run")["timings"]["hardware"] == simd
    assert_pinned(pin, tmp_path / "run")


def test_a_run_from_a_file_has_the_same_bits(home):
    call(THERE, "--config", home / "run.ini", "--out", home / "new folder/there")
    assert results(home / "new folder/there") == results(home / "here")
    ours, theirs = read_summary(home / "here"), read_summary(home / "new folder/there")
    assert [theirs[key] for key in ("test", "baselines")] == [ours[key] for key in ("test", "baselines")]


@pytest.mark.parametrize(("first", "second"), [(HERE, THERE), (THERE, HERE)], ids=["out", "back"])
def test_ctrl_c_on_one_platform_resumes_on_the_other(home, tmp_path, first, second):
    long = ["--config", home / "run.ini", *sets({"run.epochs": 40})]
    with start(first, *long, "--out", tmp_path / "broken") as process:
        wait_until(lambda: epochs_traced(tmp_path / "broken") >= 1, process)
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 128 + signal.SIGINT
    assert 0 < saved_step(tmp_path / "broken") < 40 * 16
    call(second, *long, "--out", tmp_path / "broken", "--resume")
    call(HERE, *long, "--out", tmp_path / "whole")
    assert results(tmp_path / "broken") == results(tmp_path / "whole")


def test_a_second_trainer_is_kept_out_of_a_live_folder(home, tmp_path):
    endless = ["--config", home / "run.ini", *sets({"run.epochs": 100000}), "--out", tmp_path / "run"]
    with start(THERE, *endless) as process:
        try:
            wait_until(lambda: epochs_traced(tmp_path / "run") >= 1, process)
            assert "another" in call(THERE, *endless, "--resume", status=2).stderr
        finally:
            process.kill()


def test_a_sweep_has_the_same_bits_and_winner(home):
    plan = ["sweep", "--config", home / "run.ini", "--seeds", "1-2", "--grid", "train.gamma=0.9,0.95"]
    plan += sets({"run.epochs": 1, "fold.count": 2, "run.threads": 2})
    call(HERE, *plan, "--out", home / "sweep here")
    call(THERE, *plan, "--out", home / "sweep there", "--force")
    assert results(home / "sweep there") == results(home / "sweep here")
    assert (home / "sweep there/ranking.json").read_bytes() == (home / "sweep here/ranking.json").read_bytes()


def test_eval_repeats_the_ledger(home):
    call(THERE, "eval", home / "here/best.h5", "--data", home / "бары.csv", "--out", home / "eval")
    call(THERE, "eval", home / "here/best.h5", "--out", home / "eval", "--force")
    assert (home / "eval/test_ledger.csv").read_bytes() == (home / "here/test_ledger.csv").read_bytes()


def test_act_repeats_the_ledger_with_a_state_that_crosses_over(home, tmp_path):
    ledger = read_csv(home / "here/test_ledger.csv")
    header, *lines = (home / "бары.csv").read_bytes().splitlines(keepends=True)
    act = ["act", home / "here/best.h5", "--from", ledger[0]["time"], "--state", tmp_path / f"{ODD_NAME}.h5"]
    answers = []
    for command, part in [(THERE, lines[:2600]), (HERE, lines[2600:2800]), (THERE, lines[2800:])]:
        said = call(command, *act, input=header + b"".join(part), text=False).stdout
        assert b"\r" not in said
        answers += csv.DictReader(said.decode().splitlines())
    assert [(row["action"], row["units"]) for row in answers[:-1]] == [(row["action"], row["units"]) for row in ledger]


def test_act_answers_each_bar_at_once_and_stops_on_ctrl_c(home, tmp_path):
    first = read_csv(home / "here/test_ledger.csv")[0]
    lines = (home / "бары.csv").read_bytes().splitlines(keepends=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    act = ["act", home / "here/best.h5", "--from", first["time"], "--state", tmp_path / "paper.h5"]
    with start(THERE, *act, **pipes) as process:
        process.stdin.write(b"".join(lines[:2401]))
        process.stdin.flush()
        assert process.stdout.readline().startswith(b"time,")
        assert process.stdout.readline().decode().split(",")[1:3] == [first["action"], first["units"]]
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 128 + signal.SIGINT


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_zones_globs_gzip_and_encodings(tmp_path, encoding):
    folder = tmp_path / ODD_NAME
    folder.mkdir()
    times = [datetime(2024, month, 15, 9, 30) for month in range(1, 13)]
    for part in range(2):
        rows = "".join(f"{at},10,12,9,11.5,{at.month},0.1\r\n" for at in times[6 * part : 6 * part + 6])
        text = "time,open,high,low,close,volume,größe €\r\n" + rows
        (folder / f"Jahr {part}.csv.gz").write_bytes(gzip.compress(text.encode(encoding)))
    settings = sets({"data.timezone": "Australia/Lord_Howe", "data.features": "größe €"})
    printed = call(THERE, "bars", folder / "Jahr [0-9].*", *settings).stdout
    assert printed == call(HERE, "bars", folder / "Jahr [0-9].*", *settings).stdout
    utc = [at.replace(tzinfo=ZoneInfo("Australia/Lord_Howe")).astimezone(timezone.utc) for at in times]
    assert [row["time"] for row in csv.DictReader(printed.splitlines())] == [f"{at:%Y-%m-%dT%H:%M:%SZ}" for at in utc]


if WINDOWS:

    def test_relative_paths_with_backslashes(home, tmp_path):
        config = spelt(home / "run.ini")
        call(THERE, "--config", config, *sets({"run.epochs": 1}), cwd=tmp_path)
        assert [path.name for path in (tmp_path / "runs").iterdir()] == ["run-seed-1"]
        call(THERE, "eval", "runs\\run-seed-1\\best.h5", "--out", ".\\a b\\c\\", cwd=tmp_path)
        assert read_csv(tmp_path / "a b/c/test_ledger.csv") == read_csv(tmp_path / "runs/run-seed-1/test_ledger.csv")

    def test_a_write_of_no_bytes_does_not_end_a_feed(home, tmp_path):
        writer = tmp_path / "empty_write.exe"
        run("x86_64-w64-mingw32-gcc", "-Wall", "-Werror", Path(__file__).with_name("empty_write.c"), "-o", writer)
        shutil.copy(home / "here/best.h5", tmp_path)
        header, *lines = (home / "бары.csv").read_text().splitlines(keepends=True)[:5]
        command = f'"{spelt(PROGRAM)}" act best.h5 --from 2000-01-01'
        said = run(*THERE[:-1], writer, command, header + "".join(lines[:2]), "".join(lines[2:]), cwd=tmp_path).stdout
        assert len(said.splitlines()) == 1 + len(lines)

    def test_the_program_imports_only_what_windows_has():
        imports = re.findall(r"dll name: (\S+)", run("x86_64-w64-mingw32-objdump", "-p", PROGRAM).stdout.lower())
        assert "kernel32.dll" in imports
        assert set(imports) <= {"kernel32.dll", "msvcrt.dll", "advapi32.dll", "bcrypt.dll", "ws2_32.dll"}

    def test_the_zip_stands_alone(tmp_path):
        (archive,) = (PROGRAM.parents[1] / "packages").glob("*.zip")
        zipfile.ZipFile(archive).extractall(tmp_path)
        (program,) = [path for path in tmp_path.rglob("*") if path.suffix in (".exe", ".dll")]
        assert run(*THERE[:-1], program, "--version").stdout == call(HERE, "--version").stdout
