"""What frames and Parquet hold beside prices: folders, types and zones; and how messages name their bars."""

import io
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import isv_trainer as isv
from harness import ROOT, TINY, TRAINER, random_bars, run
from isv_trainer import tables
from isv_trainer.api.files import read_frame
from isv_trainer.api.live import as_table

pytestmark = pytest.mark.tooling

ALL = {"data.symbols": "all"}
SETTINGS = {key: value for key, value in TINY.items() if not key.startswith("data.")} | {"run.epochs": 1}
DAYS = pd.bdate_range("2021-12-24", periods=12)
LONG = pd.concat(
    pd.DataFrame(random_bars(12, seed)).assign(time=DAYS, symbol=symbol) for seed, symbol in enumerate(["0700", "A/B"])
).reset_index(drop=True)
TABLE = pa.Table.from_pandas(LONG).replace_schema_metadata()
HOURS = pd.date_range("2024-01-01", periods=2000, freq="h", tz="America/New_York")
NEW_YORK = pd.DataFrame(random_bars(2000)).drop(columns="time").set_axis(HOURS)


@pytest.fixture(autouse=True)
def the_trainer_under_test(monkeypatch):
    monkeypatch.setenv("TRAINER", str(TRAINER))


def command(*words, **options):
    return run(sys.executable, "-m", "isv_trainer", *words, "--set=data.symbols=all", cwd=ROOT / "python", **options)


def replaced(table, name, column):
    return table.set_column(table.column_names.index(name), name, column)


def assert_is_long(read):
    assert sorted(zip(read["symbol"], read["close"], strict=True)) == sorted(
        zip(LONG["symbol"], LONG["close"], strict=True)
    )


def assert_both_read(path):
    assert_is_long(isv.bars(path, ALL))
    assert_is_long(read_frame(io.BytesIO(command("bars", path).stdout.encode())))


def test_folders_stand_for_columns(tmp_path):
    LONG.assign(year=LONG["time"].dt.year).to_parquet(tmp_path / "a [hive]", partition_cols=["symbol", "year"])
    (tmp_path / "a [hive]/_SUCCESS").touch()
    assert_both_read(tmp_path / "a [hive]")


def test_text_stored_as_bytes(tmp_path):
    table = replaced(TABLE, "symbol", TABLE["symbol"].cast(pa.binary()))
    pq.write_table(table, tmp_path / "bars.parquet")
    assert_both_read(tmp_path / "bars.parquet")
    assert_is_long(isv.bars(table.to_pandas(), ALL))


def test_prices_that_cannot_be_read_are_named_with_their_type(tmp_path):
    raw = pa.array([b"\xff" * 16] * len(TABLE), pa.binary(16))
    pq.write_table(table := replaced(replaced(TABLE, "open", raw), "close", raw), tmp_path / "bars.parquet")
    said = "open is fixed_size_binary[16], close is fixed_size_binary[16]"
    assert said in command("bars", tmp_path / "bars.parquet", status=2).stderr
    with pytest.raises(isv.InputError) as raised:
        isv.bars(table, ALL)
    assert said in str(raised.value)


@pytest.mark.parametrize(("cell", "kind"), [([1.5], "list"), ({"a": 1}, "struct"), (b"\xff", "binary")])
def test_a_column_that_cannot_be_read_is_named_only_if_needed(cell, kind):
    column = pa.array([cell] * len(TABLE))
    table = TABLE.append_column("extra", column)
    assert_is_long(isv.bars(table, ALL))
    with pytest.raises(isv.InputError, match=f"extra.*unreadable {kind}|unreadable {kind}.*extra"):
        isv.bars(table, ALL | {"data.features": "extra"})
    with pytest.raises(isv.InputError, match=f"unreadable {kind}"):
        isv.bars(replaced(TABLE, "volume", column), ALL)


def test_flags_and_integers_arrive_intact():
    frame = pd.DataFrame(
        {
            "member": [True, False],
            "nullable": pd.array([False, None]),
            "objects": [np.True_, None],
            "permno": [90001, 2**53 + 1],
            "dlret": [np.nan, -0.3],
        }
    )
    tables.write_csv(tables.from_frame(frame), text := io.BytesIO(), header=False)
    assert text.getvalue().replace(b'"', b"") == b"1,0,1,90001,\n0,,,9007199254740993,-0.3\n"
    assert as_table({"member": True, "permno": 90001}).to_pylist() == [{"member": "1", "permno": "90001"}]


def test_the_frames_zone_sets_the_session(tmp_path):
    settings = SETTINGS | {"market.session": "09:00-16:00"}
    trained = isv.train(NEW_YORK, settings, tmp_path / "run", progress=False)
    hours = trained.ledger[trained.ledger["units"] != 0].index.tz_convert("America/New_York").hour
    assert 9 <= hours.min() < 12 < hours.max() < 16
    # A run that had another zone goes on with it.
    isv.train(NEW_YORK, settings | {"market.session_zone": "UTC"}, tmp_path / "utc", progress=False)
    resumed = isv.train(NEW_YORK, settings | {"run.epochs": 2}, tmp_path / "utc", resume=True, progress=False)
    assert resumed.settings["market.session_zone"] == "UTC"


def test_the_frames_zone_sets_the_week_unless_another_is_named(tmp_path):
    NEW_YORK.assign(updated=HOURS.tz_convert("UTC")).to_parquet(tmp_path / "bars.parquet")
    (tmp_path / "user.ini").write_text("[market]\nsession_zone = Asia/Tokyo\n")
    for bars, config, zone in [
        (NEW_YORK, None, "America/New_York"),
        (NEW_YORK.set_axis(HOURS.astype(object)), None, "America/New_York"),
        (NEW_YORK.tz_convert("+05:00"), None, "+05:00"),
        (tmp_path / "bars.parquet", None, "America/New_York"),
        (NEW_YORK, tmp_path / "user.ini", "Asia/Tokyo"),
    ]:
        start = isv.bars(bars, {"data.interval": "1w"}, config=config).index[2].tz_convert(zone)
        assert (start.day_name(), start.hour) == ("Monday", 0)


def test_messages_name_the_bar_and_no_file(capsys):
    isv.bars(pd.concat([LONG[:15], LONG[14:]]), ALL)
    with pytest.raises(isv.InputError) as raised:
        isv.bars(LONG.assign(close=LONG["close"].astype(object).mask(LONG.index == 14, "1.2.3")), ALL)
    for said in (capsys.readouterr().err, str(raised.value)):
        assert "A/B" in said
        assert "2021-12-28" in said
        assert ".csv" not in said
        assert "line 1" not in said
    assert "bars-" not in isv.dry_run(NEW_YORK, SETTINGS)
