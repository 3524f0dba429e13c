"""trainer orders; two years with a simulated broker; the journal, and trainer monitor on it."""

import csv
import itertools
import json
import shutil
from types import SimpleNamespace

import pytest

from feeds import DAY, PANEL, act, as_traded, conversation, csv_lines, panel_bars, panel_run
from harness import START, read_csv, train, trainer, write_bars

FIRST, DAYS, FEE, CAPITAL = 300, 820, 1e-4, 100000
# F joins, and H leaves without a word. Five bars a week make two years of the test range.
WEEKDAYS = [day for day in range(DAYS * 7 // 5) if day % 7 < 5]
LISTED = dict.fromkeys("ABCDE", frozenset(WEEKDAYS)) | {"F": set(WEEKDAYS[400:]), "H": set(WEEKDAYS[:600])}
SPLITS = {("A", WEEKDAYS[100]): 2, ("B", WEEKDAYS[350]): 4, ("C", WEEKDAYS[500]): 0.1, ("F", WEEKDAYS[700]): 1.5}
MORNINGS = {FIRST - 1, FIRST, 350, 351, 400, 413, 500, 610, 611, 700, DAYS - 1}  # with each kind of event
DIVIDENDS = {(symbol, day): 0.01 for symbol in "ABD" for day in WEEKDAYS[35::63]}


def orders(policy, folder, bars, positions=None, *flags, status=0):
    """The rows by symbol, with `notes` beside them."""
    words = ["--state", folder / "account.h5", "--data", write_bars(folder / "today.csv", bars), *flags]
    if positions is not None:
        (folder / "held.csv").write_text("symbol,position\n" + "".join(f"{s},{n}\n" for s, n in positions.items()))
        words += ["--positions", folder / "held.csv"]
    done = trainer("orders", policy, *words, status=status)
    return SimpleNamespace(
        rows={row["symbol"]: row for row in csv.DictReader(done.stdout.splitlines())}, notes=done.stderr
    )


class Broker:
    """Fills at the open, and puts dividends into more shares. One that has no bars is sold at its last close."""

    def __init__(self):
        self.cash, self.held, self.closes, self.orders = CAPITAL, {}, {}, {}
        self.equities, self.closed = [], []

    def fill(self, symbol, units, price):
        self.cash -= units * price + abs(units) * price * FEE
        self.held[symbol] = self.held.get(symbol, 0) + units

    def take(self, bars):
        for bar in bars:
            symbol, close = bar["symbol"], self.closes.get(bar["symbol"], 1) / bar["split"]
            growth = bar["split"] * close / (close - bar["dividend"])
            self.held[symbol] = self.held.get(symbol, 0) * growth
            self.fill(symbol, self.orders.pop(symbol, 0) * growth, bar["open"])
            self.closes[symbol] = bar["close"]
        self.equities.append(self.equity)

    def place(self, orders):
        """Takes the units and the reason, by symbol."""
        self.orders = {symbol: units for symbol, (units, forced) in orders.items() if forced != "universe"}
        for symbol in orders.keys() - self.orders.keys():
            self.fill(symbol, orders[symbol][0], self.closes[symbol])
            self.closed.append(symbol)

    @property
    def equity(self):
        return self.cash + sum(units * self.closes[symbol] for symbol, units in self.held.items())


@pytest.fixture(scope="module")
def two_years(tmp_path_factory):
    folder, adjusted = tmp_path_factory.mktemp("two_years"), panel_bars(LISTED)
    ends = {"fold.train_end": "2024-11-01", "fold.validation_end": "2025-02-24"}  # the day of bar FIRST
    train(folder / "run", PANEL | ends | {"data.file": write_bars(folder / "adjusted.csv", adjusted)})
    days = [
        list(bars) for _, bars in itertools.groupby(as_traded(adjusted, SPLITS, DIVIDENDS), lambda bar: bar["time"])
    ]
    broker, run = Broker(), folder / "run"
    for day in range(FIRST - 1, DAYS):
        if day in MORNINGS:
            broker.take(days[day])
            bars = itertools.chain(*days[0 if day < FIRST else day - day % 3 : day + 1])
            rows = orders(run, folder, list(bars), broker.held, "--equity", broker.equity).rows
            broker.place({symbol: (float(row["order"]), row["forced"]) for symbol, row in rows.items()})
        elif day - 1 in MORNINGS:
            serve(run, folder, broker, days[day : min(later for later in MORNINGS if later > day)])
    return SimpleNamespace(folder=folder, run=run, days=days, broker=broker)


def serve(run, folder, broker, days):
    """The days between two of those mornings go through `act`, which is quicker than a process for each."""
    with conversation(run, "--state", folder / "account.h5") as send:
        send(csv_lines(days[0])[:1])
        for bars in days:
            broker.take(bars)
            told = [f"account position={units} symbol={symbol}\n" for symbol, units in broker.held.items()]
            answers = send([*told, f"account equity={broker.equity}\n", *csv_lines(bars)[1:], "end\n"])
            broker.place({row["symbol"]: (row["units"] - broker.held[row["symbol"]], row["forced"]) for row in answers})


def test_a_broker_that_follows_the_orders_ends_where_the_backtest_on_adjusted_bars_does(two_years):
    tested = [float(row["equity"]) for row in read_csv(two_years.run / "portfolio.csv")]
    assert max(abs(equity / CAPITAL - 1) for equity in tested) > 0.05
    # The backtest knows in hindsight when H left, and pays its closing fee two weeks sooner.
    assert two_years.broker.equities[1:300] == pytest.approx(tested[:299], rel=1e-7)
    assert two_years.broker.equities[-1] == pytest.approx(tested[-1], rel=1e-6)
    assert two_years.broker.closed == ["H"]


def monitor(folder, backtest, status):
    found = json.loads(
        trainer("monitor", folder / "account.h5", "--backtest", backtest, "--json", status=status).stdout
    )
    return {check["name"]: check for check in found["checks"]}


def test_the_journal_of_those_years_has_the_backtests_figures(two_years):
    checks, tested = monitor(two_years.folder, two_years.run, 0), read_csv(two_years.run / "portfolio.csv")
    assert checks["return"]["figure"] == pytest.approx(float(tested[-1]["equity"]) / CAPITAL - 1, abs=1e-5)
    assert checks["return"]["low"] < checks["return"]["figure"] < checks["return"]["high"]
    turnover = sum(float(row["traded"]) / float(row["equity"]) for row in tested[-20:]) / 20
    assert checks["turnover"]["figure"] == pytest.approx(turnover, rel=0.2)
    assert checks["broker"]["figure"] == pytest.approx(0, abs=1e-5)
    last = read_csv(two_years.folder / "account.h5.journal.csv")[-6:]
    assert checks["exposure"]["figure"] == pytest.approx(sum(abs(float(row["weight"])) for row in last))


def test_a_loss_that_paper_does_not_explain_and_a_broken_input_raise_alarms(two_years, tmp_path):
    for name in ("account.h5", "account.h5.journal.csv"):
        shutil.copy(two_years.folder / name, tmp_path)
    for day in range(1, 8):
        bars = [bar | {"time": bar["time"] + day * DAY, "signal": 50, "volume": day} for bar in two_years.days[-1]]
        orders(two_years.run, tmp_path, bars, None, "--equity", two_years.broker.equity * 0.7)
    checks = monitor(tmp_path, two_years.run, 3)
    assert checks["broker"]["alarm"]
    assert checks["inputs"]["alarm"]
    assert "signal" in checks["inputs"]["text"]
    assert "ALARM  broker" in trainer("monitor", tmp_path / "account.h5", "--backtest", two_years.run, status=3).stdout


@pytest.fixture(params=["sizes", "sides"])
def panel(request, tmp_path_factory):
    changes = (("market.lot", 10),) + (
        (("train.policy", "sides"), ("risk.hedge", None)) if request.param == "sides" else ()
    )
    return panel_run(tmp_path_factory.getbasetemp(), "lots" if request.param == "sizes" else "sides", changes)


def until(day, bars=None):
    return [bar for bar in bars or panel_bars() if bar["time"] <= START + day * DAY]


def targets(rows):
    return {symbol: float(row["target"]) for symbol, row in rows.items()}


def test_the_first_morning_is_sized_by_the_equity_in_lots_and_a_second_run_changes_nothing(panel, tmp_path):
    by_symbol = sorted(until(380), key=lambda bar: bar["symbol"])
    first = orders(panel.run, tmp_path, by_symbol, {"a": 20, "XYZ": 5}, "--equity", 5e5).rows
    assert (first["A"]["position"], first["XYZ"]["order"], first.pop("XYZ")["forced"]) == ("20", "0", "unknown")
    assert sum(abs(float(row["weight"])) for row in first.values()) > 0.1
    for row in first.values():
        target, lots = float(row["target"]), float(row["lots"])
        assert lots * 10 == round(lots) * 10 == float(row["order"]) == target - float(row["position"])
        assert float(row["weight"]) == pytest.approx(target * float(row["price"]) / 5e5)
    saved = [(tmp_path / name).read_bytes() for name in ("account.h5", "account.h5.journal.csv")]
    assert orders(panel.run, tmp_path, by_symbol, {"A": 20}, "--equity", 5e5).rows == first
    filled = orders(panel.run, tmp_path, by_symbol, targets(first), "--equity", 4.9e5, "--deposit", 100).rows
    assert {row["order"] for row in filled.values()} == {"0"}
    assert "before" in orders(panel.run, tmp_path, until(379), {}, status=2).notes
    assert [(tmp_path / name).read_bytes() for name in ("account.h5", "account.h5.journal.csv")] == saved


def test_mornings_that_were_missed_are_not_traded(panel, tmp_path):
    held = targets(orders(panel.run, tmp_path, until(370), {}, "--equity", 1e5).rows)
    orders(panel.run, tmp_path, until(380), held, "--equity", 1e5)
    journal = read_csv(tmp_path / "account.h5.journal.csv")
    assert len({row["time"] for row in journal}) == 2
    assert {row["symbol"]: float(row["held"]) for row in journal if row["time"] == journal[-1]["time"]} == held


def test_an_instrument_that_fell_silent_gets_a_closing_order_until_it_is_sold(panel, tmp_path):
    for day, held, expected in [(344, 30, None), (350, 30, None), (361, 30, "-30"), (362, 10, "-10")]:
        row = orders(panel.run, tmp_path, until(day), {"H": held}).rows["H"]
        assert (row["order"], row["forced"]) == (expected, "universe") if expected else not row["forced"]
    assert "H" not in orders(panel.run, tmp_path, until(363), {}).rows


def test_on_paper_the_closing_order_comes_on_one_morning_alone(panel, tmp_path):
    held = orders(panel.run, tmp_path, until(344), {"H": 30}).rows["H"]["position"]
    for _ in range(2):
        row = orders(panel.run, tmp_path, until(361)).rows["H"]
        assert (row["order"], row["forced"]) == (f"-{held}", "universe")
    assert "H" not in orders(panel.run, tmp_path, until(362)).rows


def test_the_monitor_sees_a_loss_on_the_morning_that_it_is_told(panel, tmp_path):
    held = targets(orders(panel.run, tmp_path, until(380), {}, "--equity", 1e5).rows)
    orders(panel.run, tmp_path, until(381), held, "--equity", 8e4)
    checks = monitor(tmp_path, panel.run, 3)
    assert checks["return"]["figure"] == pytest.approx(-0.2)
    assert checks["broker"]["alarm"]


def test_another_policy_takes_over_a_basket(panel, tmp_path_factory, tmp_path):
    other = panel_run(tmp_path_factory.getbasetemp(), "hedged", ()).run
    raw = as_traded(panel_bars(), {("A", 150): 2}, {})
    held = targets(orders(other, tmp_path, until(380, raw), {}, "--equity", 1e5).rows)
    assert "--take-over" in orders(panel.run, tmp_path, until(381, raw), status=2).notes
    rows = orders(panel.run, tmp_path, until(381, raw), None, "--take-over").rows
    assert {symbol: float(row["position"]) for symbol, row in rows.items()} == held
    assert targets(rows) != held
    back = orders(other, tmp_path, until(382, raw), None, "--take-over").rows
    assert {row["forced"] for row in back.values()} == {""}
    assert {symbol: float(row["position"]) for symbol, row in back.items()} == targets(rows) != targets(back)


@pytest.mark.parametrize("answer", ["flag", "cell"])
def test_an_untold_split_freezes_one_instrument_until_it_is_told(panel, tmp_path, answer):
    raw = as_traded(panel_bars(), {("A", 381): 4}, {})
    untold = [bar | {"split": 1} for bar in raw]
    held = targets(orders(panel.run, tmp_path, until(380, untold), {"A": 100}, "--equity", 1e5).rows) | {"A": 400}
    (known := tmp_path / "known").mkdir()
    shutil.copy(tmp_path / "account.h5", known)
    asked = orders(panel.run, tmp_path, until(381, untold), held, "--equity", 1e5)
    assert "a split of 4" in asked.notes
    assert [(symbol, row["order"]) for symbol, row in asked.rows.items() if row["forced"] == "split"] == [("A", "0")]
    assert monitor(tmp_path, panel.run, 3)["split"]["alarm"]
    again = (until(381, untold), held, "--split", "A=4") if answer == "flag" else (until(381, raw), held)
    told = orders(panel.run, tmp_path, *again, "--equity", 1e5).rows
    assert targets(told) == targets(orders(panel.run, known, until(381, raw), held, "--equity", 1e5).rows)
    assert orders(panel.run, tmp_path, *again, "--equity", 1e5).rows == told


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('\ufeffTicker;Name;Qty\r\n\r\n"A";a, b; 20 \r\n;;\r\n', None),
        ("symbol,position\nA,1,000\n", "held.csv:2: the row has 3 cells"),
        ("symbol,position\nA,\n", "held.csv:2: the position must be a number"),
        ('Positions of account 7\nas of 9:00; New York\n\nSymbol,Shares\nA,20.000\nB,"(1,000)"\n', None),
        ("symbol;qty\nA;20,0\n", None),
        ("symbol;qty\nA;1.100\n", "may be 1.1 or 1100"),
        ("symbol,position\nA,20%\n", "a number of units"),
        ("symbol,position\nA,1\nA,2\n", "A twice"),
        ("symbol,side,qty\nA,short,20\n", "negative number"),
        ("A,20\n", "no column named symbol"),
        ("", "is empty"),
    ],
)
def test_the_positions_are_read_as_saved_or_refused_with_nothing_kept(tmp_path_factory, tmp_path, text, cause):
    run = panel_run(tmp_path_factory.getbasetemp(), "hedged", ()).run
    (tmp_path / "held.csv").write_bytes(text.encode())
    done = orders(run, tmp_path, until(380), None, "--positions", tmp_path / "held.csv", status=2 if cause else 0)
    assert cause in done.notes if cause else done.rows["A"]["position"] == "20"
    assert (tmp_path / "account.h5").exists() == (not cause)


@pytest.mark.parametrize("kept", [0, 0.37, 1])
def test_a_kill_while_the_journal_is_written_loses_no_row_and_doubles_none(tmp_path_factory, tmp_path, kept):
    panel, journal = panel_run(tmp_path_factory.getbasetemp(), "hedged", ()), tmp_path / "account.h5.journal.csv"
    orders(panel.run, tmp_path, until(380))
    before = journal.stat().st_size
    orders(panel.run, tmp_path, until(381))
    whole = journal.read_bytes()
    journal.write_bytes(whole[: before + int(kept * (len(whole) - before))])
    orders(panel.run, tmp_path, until(381))
    assert journal.read_bytes() == whole
    (tmp_path / "account.h5").unlink()
    answers = act(panel.run, panel.lines, "--state", tmp_path / "account.h5")
    assert (tmp_path / "account.h5.journal-1.csv").read_bytes() == whole
    assert [{name: row[name] for name in answers[0]} for row in read_csv(journal)] == answers
