"""What the reader mends it says once, and what it refuses it names with the place, the cause and the setting."""

import gzip

import pytest
from test_bar_forms import BARS, CLEAN, flat_bars, parse, read, table

from harness import trainer

HEAD = "date,open,high,low,close,volume\n"
ONE, TWO, THREE = "2024-01-02,10,12,9,11,5\n", "2024-01-03,11,13,10,12,6\n", "2024-01-04,12,14,11,13,7\n"
ADJUSTED = "date,open,high,low,close,adj close\n2024-01-02,20,24,18,22,11\n2024-01-03,11,13,10,12,12\n"
OWN = {"data.features": "mood"}


def with_column(name, *cells):
    return HEAD.replace("\n", f",{name}\n") + "".join(
        f"{row[:-1]},{cell}\n" for row, cell in zip((ONE, TWO, THREE), cells, strict=True)
    )


@pytest.mark.parametrize(
    ("text", "count", "note"),
    [
        (
            HEAD + ONE + "2024-01-03,null,null,null,null,\n2024-01-04,0.24 Dividend\n",
            1,
            "without prices dropped: 2 rows, the first at line 3",
        ),
        (HEAD + ONE + TWO + TWO + ONE, 2, "exact duplicates dropped: 2 rows, the first at line 4"),
        (HEAD + THREE + TWO + ONE, 3, "order reversed from newest first: 3 rows, the first at line 2"),
        (HEAD + ONE + THREE + TWO, 3, "sorted by time: 1 row, at line 4"),
        (HEAD + ONE + "2024-01-03,11,11.5,10,12,6\n", 2, "widened to hold the open and close: 1 bar, at line 3"),
        (HEAD + ONE + "2024-01-03,5.5,6,5,6,6\n", 2, "unadjusted split: 1 jump, at line 3"),
        (HEAD + ONE + "2024-01-03,11,13,10,12,-\n", 2, "volume taken as 0: 1 bar, at line 3"),
        (HEAD + ONE + "2024-01-03,11,13,10,1", 1, "cut short dropped: 1 line, at line 3"),
        (HEAD + ONE + "Prices are delayed\n", 1, "skipped: 1 line, at line 3"),
        (with_column("symbol", "H4", "M4", "M4"), 3, "rolls found: 1 roll, at line 3"),
        (
            ADJUSTED.replace("20,24,18,22", "10,13,9,12"),
            2,
            "data.adjust = false keeps them raw: 1 bar, at line 2",
        ),
        (HEAD.replace("volume", "vaihto") + ONE, 1, "'vaihto' is not read"),
        ("2024-01-02;1,250;1,260;1,240;1,250\n", 1, "'1,250' is read as having three decimals"),
        (HEAD + '2024-01-02,"1,250","1,260","1,240","1,250",5000\n', 1, "data.decimal"),
        ("2024-01-02;38500;38500;38500;38500;1.234\n", 1, "a mark between thousands"),
        (with_column("instrument_id", 7, 7, 8), 3, "no roll is marked"),
        (HEAD.replace("date", "Local time") + ONE, 1, "data.timezone can name it: 1 file, at line 1"),
        (HEAD.replace("date", "Time UTC+2") + ONE, 1, "data.timezone"),
        (with_column("Time Zone", "EST", "EST", "EST"), 3, "data.timezone"),
        (HEAD + ONE + "2024-01-03,11,135,10,12,6\n", 2, "lost decimal mark: 1 bar, at line 3"),
        (with_column("High", 99, 99, 99), 3, "of two columns with one name, the first"),
    ],
)
def test_mended(tmp_path, text, count, note):
    done = read(tmp_path, text)
    assert len(parse(done.stdout)) == count
    assert note in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_clean_file_gets_no_note(tmp_path):
    assert read(tmp_path, CLEAN).stderr == ""
    assert read(tmp_path, CLEAN.replace("time", "Time (UTC)")).stderr == ""
    assert read(tmp_path, CLEAN.replace("time", "Time (EET)"), {"data.timezone": "Europe/Athens"}).stderr == ""


def test_widening_keeps_the_open_and_close(tmp_path):
    assert parse(read(tmp_path, HEAD + "2024-01-03,9,11.5,10,12,6\n").stdout)[0][1:5] == [9, 12, 9, 12]


def test_adjusting_takes_the_split_out(tmp_path):
    assert "unadjusted split" in read(tmp_path, ADJUSTED, {"data.adjust": "false"}).stderr
    done = read(tmp_path, ADJUSTED)
    assert [bar[1:5] for bar in parse(done.stdout)] == [pytest.approx([10, 12, 9, 11]), pytest.approx([11, 13, 10, 12])]
    assert "unadjusted split" not in done.stderr


def test_the_user_s_columns_follow_the_bars(tmp_path):
    done = read(tmp_path, with_column("Mood", "", "(2.5%)", "TRUE"), OWN)
    assert [line.rsplit(",", 1)[1] for line in done.stdout.splitlines()] == ["mood", "", "-0.025", "1"]
    assert [bar[-1] for bar in parse(read(tmp_path, with_column("mood", "1.5-", "-2", "+3"), OWN).stdout)] == [
        -1.5,
        -2,
        3,
    ]


SWAPPED = [[bar[0].replace(year=year), *bar[1:]] for year in range(2001, 2005) for bar in BARS]
REFUSED = {
    "swapped": (table(row="{s},{c},{h},{l},{o},{v}"), {}, 2, "opens and closes look swapped"),
    "day or month": (flat_bars(["01/02/2024", "01/03/2024"]), {}, 2, "data.date_order"),
    "both orders": (flat_bars(["13/01/2024", "01/14/2024"]), {}, 3, "data.date_order"),
    "the wrong order": (flat_bars(["13/01/2024"]), {"data.date_order": "mdy"}, 2, "data.date_order"),
    "year at either end": (flat_bars(["24-01-15 10:00", "24-01-15 11:00"]), {}, 2, "ymd"),
    "months": (flat_bars(f"{y}{m:02}" for y in range(2001, 2013) for m in range(1, 13)), {}, 2, "year and a month"),
    "ticks or nanoseconds": (flat_bars([738_890 * 864 * 10**9]), {}, 2, "too few rows"),
    "no such day in parts": ("year,month,day,o,h,l,c\n2024,2,30,1,1,1,1\n", {}, 2, "'2024-2-30' is not a date"),
    "no such day": (HEAD + ONE + TWO.replace("01-03", "02-30"), {}, 3, "'2024-02-30' is not a date"),
    "no time in a row": (HEAD + ONE + "soon,1,1,1,1,1\n" + TWO, {}, 3, "'soon' is not a date"),
    "rounded epochs": (flat_bars(["1.70407E+12", "1.70416E+12"]), {}, 2, "spreadsheet"),
    "skipped hour": (flat_bars(["2024-03-10 02:30"]), {"data.timezone": "America/New_York"}, 2, "data.timezone"),
    "repeated hour": (flat_bars(["2024-11-03 01:00", "2024-11-03 01:00"]), {}, 3, "data.timezone"),
    "vague zone": (flat_bars(["2024-03-10 02:30 IST"]), {}, 2, "data.timezone"),
    "two bars at one time": (HEAD + ONE + TWO + ONE.replace(",5", ",6"), {}, 4, "that at line 2"),
    "two symbols": (with_column("symbol", "A", "B", "B").replace("01-03", "01-02"), {}, 3, "at once: A, B. Choose"),
    "alternating symbols": (table("time,o,h,l,c,symbol", "{s},{o},{h},{l},{c},S{t:%I}"), {}, 9, "data.symbol"),
    "unknown symbol": (with_column("symbol", "A", "B", "B"), {"data.symbol": "C"}, 0, "The symbols are A, B"),
    "zero price": (HEAD + ONE + "2024-01-03,11,13,0,12,6\n", {}, 3, "at or below zero"),
    "negative price": (with_column("symbol", "A", "A", "A").replace(",9,", ",-9,"), {}, 2, "at or below zero"),
    "infinite price": (HEAD + ONE + "2024-01-03,11,inf,10,12,6\n", {}, 3, "the high, 'inf', is not a number"),
    "high under low": (HEAD + "2024-01-03,11,10,13,12,6\n", {}, 2, "data.columns"),
    "close before open": (table(None, "{s},{c},{h},{l},{o},{v}", bars=SWAPPED), {}, 1, "data.columns"),
    "low first": (table(None, "{s},{l},{h},{o},{c},{v}"), {}, 1, "data.columns"),
    "adjusted close unnamed": (table(None, "{s},{o},{h},{l},{c},{c},{v}"), {}, 1, "data.columns"),
    "average price unnamed": (table(None, "{s},{o},{h},{l},{c},{l},{v}"), {}, 1, "data.columns"),
    "change unnamed": (table(None, "{s},{o},{h},{l},{c},0.{i}%,{v}"), {}, 1, "data.columns"),
    "close before open, briefly": (table(None, "{s},{c},{h},{l},{o},{v}"), {}, 1, "data.columns"),
    "a name of two words": ("Date O H L C Adj Close Vol\n2024-01-02 10 12 9 11 11 5\n", {}, 1, "data.columns"),
    "spans of time": (flat_bars(f"2024-01-02 {h}:00-{h + 1}:00" for h in (10, 11, 12)), {}, 4, "spans"),
    "unknown month": (flat_bars(["02 Янв 24 10:00"]), {}, 2, "is not a date"),
    "points and semicolons": ("2024-01-02;1.250;1.260;1.240;1.250\n", {}, 1, "data.decimal"),
    "unquoted thousands": (HEAD + ONE + "2024-01-03,11,13,10,12,6,000\n", {}, 3, "7 cells"),
    "decimals or thousands": (HEAD + '2024-01-03,"1,100","1,300","1,000","1,200",6\n', {}, 2, "data.decimal"),
    "two decimal marks": ("2024-01-02;1.5;1.5;1.5;1.5\n2024-01-03;1,5;1.5;1.5;1.5\n", {}, 2, "data.decimal"),
    "thirty-seconds": (HEAD + "2024-01-03,98'165,98'200,98'100,98'185,6\n", {}, 2, "32nds"),
    "another separator": (HEAD + ONE + TWO.replace(",", ";") + THREE, {}, 3, "not in the form"),
    "another header": (HEAD + ONE + "date,close,high,low,open,volume\n" + TWO, {}, 3, "second header"),
    "open quote": (HEAD + ONE + '"' + TWO + THREE, {}, 3, "never closed"),
    "ticks": ("time,price,size\n1704153600,10.5,3\n", {}, 1, "no column for open, high, low"),
    "wide ticks": ("time,bid,ask,bid_size,ask_size\n1704153600,10.5,10.6,3,4\n", {}, 1, "ticks"),
    "closes": ("2024-01-02,10.5\n", {}, 1, "closes alone"),
    "empty": ("", {}, 0, "empty"),
    "header alone": (HEAD, {}, 1, "no bars"),
    "workbook": (b"PK\x03\x04" + bytes(60), {}, 0, "xlsx"),
    "zstd": (b"\x28\xb5\x2f\xfd" + bytes(60), {}, 0, "zstd"),
    "parquet in gzip": (gzip.compress(b"PAR1" + bytes(60)), {}, 0, "Parquet"),
    "json": ('[[1704153600000,"1","2","1","2","5"]]', {}, 0, "JSON"),
    "unknown binary": (bytes(range(256)), {}, 0, "binary"),
    "gzip cut short": (gzip.compress(CLEAN.encode())[:-4], {}, 14, "cut short"),
    "long line": (HEAD + ONE + "x" * 65537 + "\n", {}, 3, "64 KiB"),
    "endless blanks": (gzip.compress((HEAD + ONE + "\n" * 4_000_000).encode()), {}, 1_000_003, "limit"),
    "endless repeats": (gzip.compress((HEAD + ONE * 200_000).encode()), {}, 100_003, "limit"),
    "no such feature": (HEAD + ONE, OWN, 1, "'mood', which is not among"),
    "a hole in a feature": (with_column("mood", "", 1, ""), OWN, 4, "'mood' is empty"),
    "a word in a feature": (with_column("mood", 1, "glad", 1), OWN, 3, "'mood'"),
    "an empty feature": (with_column("mood", "", "", "NaN"), OWN, 4, "empty in every row"),
}  # fmt: skip


@pytest.mark.parametrize("name", REFUSED)
def test_refused(tmp_path, name):
    content, settings, line, cause = REFUSED[name]
    done = read(tmp_path, content, settings, status=2)
    assert (f"bars.csv:{line}: " if line else "bars.csv: ") in done.stderr
    assert cause in done.stderr.replace(str(tmp_path), "")
    assert not done.stdout


@pytest.mark.parametrize("rows", ["," * 4000 + " " * 60_000 + "\n", ONE + TWO], ids=["padding", "two bars"])
def test_a_gzip_that_expands_without_end(tmp_path, rows):
    member = gzip.compress(rows.encode() * (6_000_000 // len(rows)))
    done = read(tmp_path, gzip.compress((HEAD + ONE).encode()) + member * 500, status=2)
    assert "expands past the limit" in done.stderr


def test_overlaps_that_disagree(tmp_path):
    (tmp_path / "a.csv").write_text(HEAD + ONE + TWO)
    (tmp_path / "b.csv").write_text(HEAD + TWO.replace(",6", ",60") + THREE)
    said = trainer("bars", tmp_path / "?.csv", status=2).stderr
    assert "b.csv:2: two different bars at one time" in said
    assert f"line 3 of {tmp_path}/a.csv" in said


@pytest.mark.parametrize(
    ("name", "cause"), [("none.csv", "No such file"), ("*.csv", "no file matches"), ("", "folder")]
)
def test_no_file(tmp_path, name, cause):
    assert cause in trainer("bars", tmp_path / name, status=2).stderr
