"""The same bars in many forms must read the same. Every fixture here is made up."""

import gzip
import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from harness import sets, trainer

NAMES = ["time", "open", "high", "low", "close", "volume"]
HEADER = ",".join(NAMES)
TIMES = [datetime(2024, 1, 11, 0, 30, tzinfo=timezone.utc) + timedelta(hours=6 * i) for i in range(12)]


def make_bars():
    rng, close, bars = random.Random(5), 998.25, []
    for time in TIMES:
        opening, close = close, close + rng.randint(-12, 20) / 4
        bars.append(
            [time, opening, max(opening, close) + 0.5, min(opening, close) - 1, close, 250 * rng.randint(1, 9999)]
        )
    return bars


BARS = make_bars()
WANTED = [[f"{bar[0]:%FT%TZ}", *bar[1:], 0] for bar in BARS]


def table(header=HEADER, row="{t:%F %T},{o},{h},{l},{c},{v}", number=str, bars=BARS):
    lines = [] if header is None else [header]
    for index, (time, *prices, volume) in enumerate(bars):
        values = dict(zip("ohlc", map(number, prices), strict=True))
        lines.append(row.format(t=time, v=volume, i=index, s=int(time.timestamp()), k=volume / 1000, **values))
    return "\n".join(lines) + "\n"


def stamped(form):
    return table(row=form + ",{o},{h},{l},{c},{v}")


def german(price):
    return f"{price:,.2f}".translate(str.maketrans(",.", ".,"))


def parse(text):
    return [[cells[0], *map(float, cells[1:])] for cells in (line.split(",") for line in text.splitlines()[1:])]


def read(tmp_path, content, settings=None, **options):
    path = tmp_path / "bars.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return trainer("bars", path, *sets(settings or {}), errors="replace", **options)


CLEAN = table()
SEMICOLONS = "{t:%d.%m.%Y %H:%M};{o};{h};{l};{c};{v}"
FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "dos end": CLEAN + "\x1a",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "gzip members": gzip.compress(CLEAN[:99].encode()) + gzip.compress(CLEAN[99:].encode()) + bytes(7),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": table("Date Time Open High Low Close Vol", "{t:%F %T}   {o}  {h} {l} {c} {v}"),
    "quotes": table('"time","open","high","low","close","volume"', '"{t:%F %T}", "{o}","{h}","{l}","{c}","{v}"'),
    "whole lines quoted": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "line end in a cell": table("time,note,open,high,low,close,volume", '{s},"a, ""b""\nc",{o},{h},{l},{c},{v}'),
    "excel text cells": stamped('="{t:%Y%m%d%H%M%S}"'),
    "trailing separators": CLEAN.replace("\n", ",,\n") + ",,,,,,,\n",
    "decimal comma": table("Datum;Eröffnung;Hoch;Tief;Schluss;Volumen", SEMICOLONS, german),
    "code page": table("Datum;Eröffnung;Hoch;Tief;Schluss;Stücke", SEMICOLONS,
                       lambda x: german(x) + "\xa0€").encode("cp1252"),
    "quoted decimal comma": table(number=lambda x: f'"{german(x)}"'),
    "french thousands": table(None, SEMICOLONS, lambda x: german(x).replace(".", "\u202f")),
    "epochs with thousands": table(None, "{s:_};{o};{h};{l};{c};{v}").replace("_", "\xa0"),
    "swiss thousands": table(None, SEMICOLONS, lambda x: f"{x:,.2f}".replace(",", "'")),
    "currency and K": table(row="{s},{o},{h},{l},{c},{k}K", number=lambda x: f'"${x:,}"'),
    "exponents": table(None, "{s:.18e},{o},{h},{l},{c},{v:E}", "{:.18e}".format),
    "titles": "sep=,\nExported 2024-02-01 09:00\nOpen prices of 12 bars, 6 hours each\n\n" + CLEAN,
    "units row": CLEAN.replace("\n", "\nUTC,USD,USD,USD,USD,lots\n", 1),
    "footer": CLEAN + "\nTotal,12001.5,12040,11980,12010,999\nSource: the exchange\n",
    "total beside the dates": table("id," + HEADER, "{i},{t:%Y%m%d%H%M},{o},{h},{l},{c},{v}") + "Total,99,9,9,9,9,9\n",
    "header again": CLEAN + CLEAN,
    "any order": table("VOL,Last,Low,High,Open,Date", "{v},{c},{l},{h},{o},{t:%F %T}"),
    "numbered names": table("date,1. open,2. high,3. low,4. close,5. volume"),
    "prefixed names": table("Index,XYZ.Open,XYZ.High,XYZ.Low,XYZ.Close,XYZ.Volume"),
    "names with units": table("Time (UTC),Open (USD),High (USD),Low (USD),Close (USD),Volume (lots)"),
    "chinese names": table("时间,开盘,收盘,最高,最低,成交量", "{t:%F %T},{o},{c},{h},{l},{v}"),
    "unknown names": table("aika,avaus,ylin,alin,viimeinen,vaihto"),
    "row names": table('"Open" "High" "Low" "Close" "Volume"', '"{t:%F %T}" {o} {h} {l} {c} {v}'),
    "decoy names": table("close_time,open interest,prev close,open time,open,high,low,close,taker volume,volume",
                         "{t:%F} 23:59:59,7,8,{s},{o},{h},{l},{c},9,{v}"),
    "bid and ask": table("time,AskOpen,AskHigh,AskLow,AskClose,BidOpen,BidHigh,BidLow,BidClose,volume",
                         "{s},2000,2000,2000,2000,{o},{h},{l},{c},{v}"),
    "no header": table(None),
    "no header, index": table(None, "{i},{s},{o},{h},{l},{c},{v},7"),
    "no header, symbol and clock": table(None, "XYZ,{t:%Y%m%d},{t:%H%M},{o},{h},{l},{c},{v}"),
    "two columns": table("Date,Time," + ",".join(NAMES[1:]), "{t:%m/%d/%Y},{t:%I:%M %p},{o},{h},{l},{c},{v}"),
    "clock first": table("Time,Date," + ",".join(NAMES[1:]), "{t:%H:%M},{t:%F} 00:00,{o},{h},{l},{c},{v}"),
    "clock without zeros": table("<DATE>,<TIME>,o,h,l,c,v", "{t:%y%m%d},{t:%-H%M%S},{o},{h},{l},{c},{v}")
    .replace(",03000,", ",3000,"),
    "hour and minute": table("Date,Hour,Minute,o,h,l,c,v", "{t:%F},{t.hour},{t.minute},{o},{h},{l},{c},{v}"),
    "year, month and day": table("Year,Month,Day,Hour,Minute,o,h,l,c,v", "{t:%Y,%-m,%-d,%-H,%-M},{o},{h},{l},{c},{v}"),
    "day, month and year": table("day,month,year,time,o,h,l,c,v", "{t:%d,%b,%y,%R},{o},{h},{l},{c},{v}"),
    "a date beside its parts": table("year,month,day," + HEADER, "{t:%Y,%m,%u,%F %T},{o},{h},{l},{c},{v}"),
    "half of the day": table(None, "{t:%F %I:%M %p} {o} {h} {l} {c} {v}"),
    "clock of unknown name": table("Date,Bar,o,h,l,c,v", "{t:%F},{t:%R},{o},{h},{l},{c},{v}"),
    "korean afternoon": stamped("{t:%Y. %-m. %-d %p %-I:%M}").replace("AM", "오전").replace("PM", "오후"),
    "chinese afternoon": table("日期,时间,o,h,l,c,v", "{t:%F,%p%I:%M},{o},{h},{l},{c},{v}")
    .replace("AM", "上午").replace("PM", "下午"),
    "running volume": table("time,o,h,l,c,Total Volume,Period Volume", "{s},{o},{h},{l},{c},9{i}999999,{v}"),
    "newest first": table(bars=BARS[::-1]),
    "shuffled": table(bars=random.Random(1).sample(BARS, len(BARS))),
    "epoch unit changes": table(row="{s}000,{o},{h},{l},{c},{v}", bars=BARS[:6])
    + table(None, "{s}000000,{o},{h},{l},{c},{v}", bars=BARS[6:]),
    "serials": HEADER + "".join(
        f"\n{bar[0].timestamp() / 86400 + 25569:.4f},{','.join(map(str, bar[1:]))}" for bar in BARS),
}  # fmt: skip
STAMPS = [
    *("{t:%FT%TZ}", "{t:%FT%T}.000000000+00:00", "{t:%Y%m%dT%H%M%S}Z", "{t:%Y%m%d%H%M}", "{t:%Y%m%d  %T}"),
    *("{t:%Y.%m.%d %H:%M}", "{t:%d.%m.%y %H.%M}", "{t:%-m/%-d/%y %-I:%M %p}", "{t:%d/%m/%Y %T} UTC"),
    *("{t:%y-%m-%d %T}", "{t:%d-%b-%y %T}", '"{t:%B %d, %Y %I:%M:%S%p}"', '"{t:%a, %d %b %Y %T} GMT"'),
    *("{t:%a %b %d %Y %T} GMT+0000 (UTC)", "{t:%Y年%m月%d日 %T}", "{t:%F_%H-%M-%S}"),
    *("{s}", "{s}.0", "{s}000", "{s}000000000"),
    *("{t:%y%m%d%H%M}", "{t:%y%m%d%H%M%S}", "{t:%a %b %e %T %Y}", "{t:%Y.%m.%dD%T}.000000000"),
]
FORMS |= {form: stamped(form) for form in STAMPS}


@pytest.mark.parametrize("name", FORMS)
def test_form(tmp_path, name):
    assert parse(read(tmp_path, FORMS[name]).stdout) == WANTED


def test_output_reads_back(tmp_path):
    rolled = table("time,open,high,low,close,volume,symbol", "{s},{o},{h},{l},{c},{v},F{t:%d}")
    first = read(tmp_path, rolled).stdout
    assert [bar[-1] for bar in parse(first)] == [0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0]
    assert read(tmp_path, first).stdout == first


def test_the_machine_s_zone_and_locale_change_nothing(tmp_path):
    foreign = {"TZ": "Asia/Tokyo", "LC_ALL": "de_DE.UTF-8", "TZDIR": str(tmp_path)}
    settings = {"data.timezone": "Europe/London"}
    assert parse(read(tmp_path, CLEAN, settings, env=foreign).stdout) == WANTED


def flat_bars(stamps):
    return "time,open,high,low,close\n" + "".join(f"{stamp},{i},{i},{i},{i}\n" for i, stamp in enumerate(stamps, 9000))


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(
    ("zone", "year"),
    [("America/New_York", 2006), ("Europe/Dublin", 2024), ("Australia/Lord_Howe", 2041), ("America/Nuuk", 2099)],
)
def test_a_year_of_local_times(tmp_path, zone, year, newest_first):
    """After 2037 a zone's file lists no changes, and its closing rule takes over."""
    times = [datetime(year, 1, 1, tzinfo=timezone.utc) + timedelta(minutes=30 * i) for i in range(48 * 365)]
    stamps = [f"{time.astimezone(ZoneInfo(zone)):%F %R}" for time in times]
    done = read(tmp_path, flat_bars(stamps[::-1] if newest_first else stamps), {"data.timezone": zone})
    assert [line[:20] for line in done.stdout.splitlines()[1:]] == [f"{time:%FT%TZ}" for time in times]


@pytest.mark.parametrize(
    ("stamp", "settings", "wanted"),
    [
        ("2024-07-01 09:30-04:00", {"data.timezone": "Asia/Tokyo"}, "2024-07-01T13:30:00Z"),
        ("1719840600", {"data.timezone": "Asia/Tokyo"}, "2024-07-01T13:30:00Z"),
        ("2024-07-01 19:00 +0530", {}, "2024-07-01T13:30:00Z"),
        ("2024-07-01 09:30 EDT", {}, "2024-07-01T13:30:00Z"),
        ("20240701 09:30:00 America/New_York", {}, "2024-07-01T13:30:00Z"),
        ("2024-07-01 21:30 CST", {"data.timezone": "Asia/Shanghai"}, "2024-07-01T13:30:00Z"),
        ("2024-07-01 15:30", {"data.timezone": "UTC+2"}, "2024-07-01T13:30:00Z"),
        ("2024-07-01 13:29:59.999997", {}, "2024-07-01T13:30:00Z"),
        ("2024-06-30 24:00", {}, "2024-07-01T00:00:00Z"),
        ("1/7/2024 12:00 AM", {"data.date_order": "dmy"}, "2024-07-01T00:00:00Z"),
        ("2024-07-01 01-PM", {}, "2024-07-01T13:00:00Z"),
        ("1 juil. 2024", {}, "2024-07-01T00:00:00Z"),
        ("1. März 2024", {}, "2024-03-01T00:00:00Z"),
        ("12/31/62", {}, "1962-12-31T00:00:00Z"),
        ("-252374400", {}, "1962-01-02T00:00:00Z"),
    ],
)
def test_one_time(tmp_path, stamp, settings, wanted):
    assert parse(read(tmp_path, flat_bars([stamp]), settings).stdout)[0][0] == wanted


@pytest.mark.parametrize("seconds", [1, 60, 3600, 86400, 7 * 86400])
@pytest.mark.parametrize(("origin", "year"), [(1, 2024), (1, 1999), (1601, 2024)])
def test_ticks_are_no_nanoseconds(tmp_path, origin, year, seconds):
    times = [datetime(year, 1, 2, tzinfo=timezone.utc) + timedelta(seconds=seconds * i) for i in range(20)]
    ticks = [(time - datetime(origin, 1, 1, tzinfo=timezone.utc)) // timedelta(microseconds=1) * 10 for time in times]
    done = read(tmp_path, flat_bars(ticks))
    assert [bar[0] for bar in parse(done.stdout)] == [f"{time:%FT%TZ}" for time in times]
    assert "ticks" in done.stderr


@pytest.mark.parametrize("hours", [1, 24])
@pytest.mark.parametrize("form", ["%Y%m%d%H%M%S00", "%d%m%Y%H%M%S", "%m%d%Y%H%M%S", "%m%d%Y%H%M", "%d%m%Y%H"])
def test_dates_and_times_run_together_are_no_epochs(tmp_path, form, hours):
    times = [datetime(2024, 1, 12, 14, tzinfo=timezone.utc) + timedelta(hours=hours * i) for i in range(40)]
    done = read(tmp_path, flat_bars(int(f"{time:{form}}") for time in times))
    assert [bar[0] for bar in parse(done.stdout)] == [f"{time:%FT%TZ}" for time in times]


@pytest.mark.parametrize("scale", [1, 10**3, 10**6])
@pytest.mark.parametrize("seconds", [1, 5, 60, 300])
def test_epochs_that_begin_like_a_date_stay_epochs(tmp_path, seconds, scale):
    # 17 April 2022, 00 o'clock
    times = [datetime.fromtimestamp(1_704_202_200 + seconds * i, timezone.utc) for i in range(99)]
    done = read(tmp_path, flat_bars(int(time.timestamp()) * scale for time in times))
    assert [bar[0] for bar in parse(done.stdout)] == [f"{time:%FT%TZ}" for time in times]


@pytest.mark.parametrize("year", [1974, 1990])
def test_nanoseconds_are_no_ticks(tmp_path, year):
    times = [datetime(year, 3, 5, tzinfo=timezone.utc) + timedelta(minutes=i) for i in range(20)]
    done = read(tmp_path, flat_bars(int(time.timestamp()) * 10**9 for time in times))
    assert ([bar[0] for bar in parse(done.stdout)], done.stderr) == ([f"{time:%FT%TZ}" for time in times], "")


@pytest.mark.parametrize(
    ("names", "cells", "wanted"),
    [("Year,Month,Day,Time", "2024,1,2,101500", "2024-01-02T10:15:00Z"), ("Month", "2024-03", "2024-03-01T00:00:00Z")],
)
def test_a_column_named_month(tmp_path, names, cells, wanted):
    assert parse(read(tmp_path, f"{names},o,h,l,c\n{cells},1,1,1,1\n").stdout)[0][0] == wanted


def test_days_that_begin_like_months(tmp_path):
    assert parse(read(tmp_path, flat_bars(range(200106, 200118))).stdout)[0][0] == "2020-01-06T00:00:00Z"
    settled = read(tmp_path, flat_bars(range(200106, 200111)), {"data.date_order": "ymd"})
    assert parse(settled.stdout)[0][0] == "2020-01-06T00:00:00Z"


def test_a_date_late_in_the_file_settles_the_order(tmp_path):
    times = [datetime(2024, 2, 1, tzinfo=timezone.utc) + timedelta(minutes=2 * i) for i in range(720 * 12 + 1)]
    bars = parse(read(tmp_path, flat_bars(f"{time:%d/%m/%Y %R}" for time in times)).stdout)
    assert (bars[0][0], bars[-1][0]) == ("2024-02-01T00:00:00Z", "2024-02-13T00:00:00Z")


@pytest.mark.parametrize(
    ("rows", "settings", "close"),
    [
        ("110,125;110,250;110,000;110,125;12345", {}, 110.125),
        ("1.250;1.260;1.240;1.250;1.200.000", {}, 1250),
        ("1.002;1.003;998;1.001;5", {}, 1001),
        ("1.250;1.260;1.240;1.250;5", {"data.decimal": "comma"}, 1250),
        ("110.125\t110.250\t110.000\t110.125\t5000", {}, 110.125),
    ],
)
def test_three_digits_after_a_mark(tmp_path, rows, settings, close):
    done = read(tmp_path, "2024-01-02" + (";" if ";" in rows else "\t") + rows + "\n", settings)
    assert (parse(done.stdout)[0][4], done.stderr) == (close, "")


@pytest.mark.parametrize(("separator", "mark"), [(",", ","), ("\t", ","), ("\t", "."), (";", ".")])
@pytest.mark.parametrize("prices", ["{0}", "{0:_}"])
def test_whole_numbers_with_thousands_marks(tmp_path, separator, mark, prices):
    volumes = range(900, 2100, 100)
    rows = [[f"2024-01-{day:02}", *[prices.format(38500)] * 4, f"{v:_}"] for day, v in enumerate(volumes, 1)]
    text = "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows).replace("_", mark)
    assert [bar[4:6] for bar in parse(read(tmp_path, text).stdout)] == [[38500, volume] for volume in volumes]


def test_a_weekday_s_number_is_no_hour(tmp_path):
    done = read(tmp_path, "Date,Day,Open,High,Low,Close\n2024-01-02,2,10,12,9,11\n")
    assert parse(done.stdout)[0][0] == "2024-01-02T00:00:00Z"


def test_files_are_joined_in_time_order(tmp_path):
    folder = tmp_path / "bars [2024]"
    folder.mkdir()
    (folder / "a.csv").write_text(table(row="{t:%d/%m/%Y %R},{o},{h},{l},{c},{v}", bars=BARS[:6:-1]))
    (folder / "b.csv").write_text(table(None, SEMICOLONS, german, BARS[3:8]))
    (tmp_path / "c.gz").write_bytes(gzip.compress(table(bars=BARS[:5]).encode()))
    done = trainer("bars", folder / "*.csv", tmp_path / "c.gz")
    assert parse(done.stdout) == WANTED
    assert "exact duplicates dropped: 3 rows" in done.stderr


@pytest.mark.parametrize("header", ["Price,{0},{0}\nTicker" + ",AAA" * 5 + ",AAB" * 5, "time,{1},{2}"])
def test_one_of_the_symbols_side_by_side(tmp_path, header):
    names = [",".join(prefix + name for name in NAMES[1:]) for prefix in ("", "AAA_", "AAB_")]
    text = table(header.format(*names), "{t:%F %T},1,1,1,1,1,{o},{h},{l},{c},{v}")
    assert "data.symbol" in read(tmp_path, text, status=2).stderr
    assert parse(read(tmp_path, text, {"data.symbol": "AAB"}).stdout) == WANTED
