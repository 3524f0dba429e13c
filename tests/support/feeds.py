"""A saved run's own file as a feed for `trainer act`."""

import contextlib
import csv
import select
import signal
import subprocess

from harness import TRAINER, trainer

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
