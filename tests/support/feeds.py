"""A saved run's own file as a feed for `trainer act`."""

import contextlib
import csv
import functools
import itertools
import json
import math
import random
import select
import signal
import subprocess
from types import SimpleNamespace

from harness import START, TRAINER, train, trainer, write_bars

HEADER = "time,action,units,equity,forced"


class Feed:
    """The run's own file, in pieces."""

    def __init__(self, saved, state):
        self.saved, self.state = saved, state
        self.header, *self.lines = saved.file.read_text().splitlines(keepends=True)
        self.start = ["--from", saved.ledger[0]["time"]]
        self.keep = [*self.start, "--state", state]

    def act(self, begin, end, *flags, status=0):
        return trainer(
            "act", self.saved.best, *flags, input=self.header + "".join(self.lines[begin:end]), status=status
        )

    def answers(self, begin, end, *flags):
        header, *answers = self.act(begin, end, *flags).stdout.splitlines()
        assert header == HEADER
        return answers

    def send(self, lines, *flags, status=0, policy=None):
        """Feeds those lines. The result's `rows` has a dict for each answer."""
        done = trainer("act", policy or self.saved.best, *flags, input=self.header + "".join(lines), status=status)
        done.rows = list(csv.DictReader(done.stdout.splitlines()))
        return done

    def changed(self, index, factor=1, **cells):
        """That bar's line, with its prices multiplied and those cells replaced."""
        bar = self.saved.bars[index]
        prices = {price: bar[price] * factor for price in ("open", "high", "low", "close")}
        return ",".join(map(str, (bar | prices | cells).values())) + "\n"

    @contextlib.contextmanager
    def live(self, *flags, stop=signal.SIGKILL, stderr=None):
        """Gives a function that feeds bars and waits for as many answers. `stop` ends the process."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [TRAINER, "act", self.saved.best, *flags], stdin=pipe, stdout=pipe, stderr=stderr, bufsize=0
        ) as process:

            def read():
                assert select.select([process.stdout], [], [], 60)[0], "no answer"
                return process.stdout.readline().decode().rstrip()

            def send(begin, end, answers=1):
                process.stdin.write("".join(self.lines[begin:end]).encode())
                return [read() for _ in range(answers)]

            try:
                assert read() == HEADER
                process.stdin.write(self.header.encode())
                yield send
            finally:
                process.send_signal(stop)
            assert process.wait(60) == (-stop if stop == signal.SIGKILL else 128 + stop)


def assert_repeats(answers, ledger):
    rows = list(csv.DictReader([HEADER, *answers]))
    assert [(row["action"], row["units"]) for row in rows[:-1]] == [(row["action"], row["units"]) for row in ledger]
    assert [(row["time"], row["equity"]) for row in rows[1:]] == [(row["time"], row["equity"]) for row in ledger]


def act(run, lines, *flags):
    """A dict for each answer to those lines."""
    return list(csv.DictReader(trainer("act", run, *flags, input="".join(lines)).stdout.splitlines()))


@contextlib.contextmanager
def conversation(run, *flags):
    """Gives a function that sends lines to `act --json`, and returns their answers. It ends by a kill."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([TRAINER, "act", run, "--json", *flags], text=True, **pipes) as process:

        def send(lines):
            print(*lines, "sync", sep="", file=process.stdin, flush=True)
            replies = itertools.takewhile(lambda reply: "sync" not in reply, map(json.loads, process.stdout))
            return [reply for reply in replies if "action" in reply]

        try:
            yield send
        finally:
            process.kill()


def last_answers(answers):
    """The decision that stands for each time and symbol."""
    return {(row["time"], row["symbol"]): (row["action"], row["units"], row["forced"]) for row in answers}


def assert_fills(answers, ledger):
    """Each of a basket's rows holds the units of the answer before, unless nobody could trade."""
    targets, held, compared = {}, {}, 0
    events = [(row["time"], 0, row) for row in ledger] + [(row["time"], 1, row) for row in answers]
    for _, is_answer, row in sorted(events, key=lambda event: event[:2]):
        symbol = row["symbol"]
        if is_answer:
            targets[symbol] = row["units"]
            continue
        if (row["time"][:10], symbol) in HALTS:
            assert row["units"] == held[symbol]
        else:
            assert row["units"] == targets.get(symbol, "0") or (row["units"], symbol) == ("0", "G"), row
            compared += row["units"] not in ("0", held.get(symbol))
        held[symbol] = row["units"]
    assert compared > 20


DAY, DAYS = 86400, 400
# The days with a bar. F joins in the test range, G falls silent and returns, H leaves, and I has holidays.
LISTED = dict.fromkeys("ABCDE", range(DAYS)) | {
    "F": range(325, DAYS),
    "G": [*range(330), *range(352, DAYS)],
    "H": range(345),
    "I": [day for day in range(DAYS) if day % 9],
}
HALTS = {("2024-12-06", "B"), ("2024-12-07", "B")}


def panel_bars(listed=None):
    """Shares that move together, in order of time. `signal` foretells a share's own move."""
    listed, rng, bars = listed or LISTED, random.Random(7), []
    closes, signals = dict.fromkeys(listed, 100.0), dict.fromkeys(listed, 0.0)
    for day in range(max(max(days) for days in listed.values()) + 1):
        common = rng.gauss(0, 0.01)
        for symbol in (symbol for symbol, days in listed.items() if day in days):
            opening = closes[symbol] * math.exp(rng.gauss(0, 0.002))
            close = opening * math.exp(common + rng.gauss(0.004 * signals[symbol], 0.01))
            prices = (opening, max(opening, close) * 1.003, min(opening, close) * 0.997, close)
            halted = listed is LISTED and symbol == "B" and day in (340, 341)
            prices = (closes[symbol],) * 4 if halted else prices
            closes[symbol], signals[symbol] = prices[-1], 0.8 * signals[symbol] + rng.gauss(0, 0.6)
            bar = {"time": START + day * DAY, "symbol": symbol} | dict(
                zip(("open", "high", "low", "close"), prices, strict=True)
            )
            bars.append(bar | {"volume": 0 if halted else rng.randint(500, 2000), "signal": signals[symbol]})
    return bars


def as_traded(bars, splits, dividends, factors=False):
    """The bars of which those are the adjusted ones. Events go by symbol and day; a dividend is a yield."""
    later, raw = {}, []
    for bar in reversed(bars):
        symbol, key = bar["symbol"], (bar["symbol"], (bar["time"] - START) // DAY)
        divisor, shares = later.get(symbol, (1, 1))
        prices = {price: bar[price] * divisor for price in ("open", "high", "low", "close")}
        cells = {"volume": bar["volume"] / shares, "split": splits.get(key, 1), "dividend": dividends.get(key, 0)}
        raw.append(bar | prices | cells | ({"factor": 1 / divisor} if factors else {}))
        later[symbol] = divisor * cells["split"] / (1 - cells["dividend"]), shares * cells["split"]
    closes = {}
    for bar in reversed(raw):
        bar["dividend"] *= closes.get(bar["symbol"], 0) / bar["split"]
        closes[bar["symbol"]] = bar["close"]
    return raw[::-1]


def csv_lines(bars):
    return [",".join(map(str, cells)) + "\n" for cells in [bars[0], *(bar.values() for bar in bars)]]


PANEL = {
    "data.symbols": "all",
    "data.features": "signal",
    "data.warmup_bars": 20,
    "fold.min_t": "none",
    "market.cost_bps": 1,
    "risk.hedge": "market",
    "train.learning_rate": 0.01,
}


@functools.cache
def panel_run(base, name, changes):
    folder = base / f"panel-{name}"
    folder.mkdir(exist_ok=True)
    file, terms = write_bars(folder / "bars.csv", panel_bars()), folder / "terms.csv"
    terms.write_text("symbol,sector\n" + "".join(f"{s},{'oil' if s in 'ACEG' else 'tech'}\n" for s in LISTED))
    train(folder / "run", PANEL | {"data.file": file, "market.instruments": terms} | dict(changes))
    return SimpleNamespace(
        run=folder / "run", file=file, lines=file.read_text().splitlines(keepends=True), alive=len(LISTED) - 1
    )
