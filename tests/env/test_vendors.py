"""Real exports, against readings that other software made of them."""

import csv
import io
import itertools
import math

import pytest

from harness import shared, trainer


def expectations():
    try:
        with shared("data/vendors/expected.tsv").open(newline="") as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    except pytest.skip.Exception as skipped:
        return [pytest.param(None, marks=pytest.mark.skip(reason=skipped.msg))]
    return [pytest.param(row, id=f"{row['file']} {row['settings']}") for row in rows]


def closes_without_volume(path):
    """Other software counts the days that a vendor has filled in. Here they are no bars."""
    with path.open(newline="") as file:
        pairs = itertools.pairwise(csv.DictReader(file))
        return [float(b["close"]) for a, b in pairs if float(b["volume"]) == 0 and a["close"] == b["close"]]


@pytest.mark.parametrize("row", expectations())
def test_vendor_file(row):
    path = shared(f"data/vendors/{row['file']}")
    settings = [] if row["settings"] == "-" else ["--set", row["settings"]]
    if row["outcome"].startswith("refuse:"):
        done = trainer("bars", path, *settings, status=2)
        assert row["outcome"].removeprefix("refuse:") in done.stderr.replace(str(path), "")
        assert str(path) in done.stderr
        assert not done.stdout
        return
    bars = list(csv.DictReader(io.StringIO(trainer("bars", path, *settings).stdout)))
    filled = closes_without_volume(path) if "flat zero-volume" in row["trap"] else []
    assert (len(bars) + len(filled), bars[0]["time"], bars[-1]["time"]) == (
        int(row["bars"]),
        row["first_time"],
        row["last_time"],
    )
    assert float(bars[0]["open"]) == float(row["first_open"])
    assert float(bars[-1]["close"]) == float(row["last_close"])
    for column, rest in (("close", sum(filled)), ("volume", 0)):
        assert math.fsum(float(bar[column]) for bar in bars) + rest == pytest.approx(
            float(row[f"sum_{column}"]), rel=1e-9
        )
    assert all(bar["roll"] == "0" for bar in bars)


def test_nq_has_its_eight_rolls():
    done = trainer("bars", shared("data/series/nq_future_1m.csv.gz"))
    lines = done.stdout.splitlines()
    assert len(lines) == 1 + 704_282
    assert lines[1] == "2023-06-01T00:00:00Z,14310.5,14310.75,14308,14308.5,94,0"
    rolls = [index for index, line in enumerate(lines) if line.endswith(",1")]
    gaps = [float(lines[at].split(",")[1]) / float(lines[at - 1].split(",")[4]) - 1 for at in rolls]
    assert len(gaps) == 8
    assert all(0.0104 < gap < 0.0139 for gap in gaps)
    assert "rolls found: 8 rolls" in done.stderr


def test_eurusd_is_in_new_york_time_with_an_hour_written_twice():
    done = trainer("bars", shared("data/series/eurusd_1m.csv.gz"), "--set", "data.timezone=America/New_York")
    assert done.stdout.count("\n") == 1 + 745_137 - 60
    assert "\n2018-01-01T22:00:00Z,1.20037,1.201,1.20037,1.201,0,0\n" in done.stdout[:200]
    assert "exact duplicates dropped: 60 rows, the first at line 678627" in done.stderr
    assert "sorted" not in done.stderr


def test_btcusd_has_its_close_before_high_and_low():
    text = trainer("bars", shared("data/series/btcusd_1m.csv.gz")).stdout
    assert text.count("\n") == 1 + 512_727
    assert "\n2019-01-01T00:01:00Z,3833.8,3834.1,3830.8,3831.5,3.06558257,0\n" in text[:200]
