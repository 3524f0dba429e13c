"""The form of the benchmark's output. Its figures are no matter for a test."""

import re

from harness import TINY, sets, trainer


def test_a_line_for_each_shape_and_the_stages_beside_it():
    done = trainer("bench", "--shape", "small", "--shape", "sweep", *sets(TINY | {"train.steps_per_epoch": 2}))
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    assert [row[:2] for row in rows] == [["trainer", "small"], ["trainer", "sweep"]]
    for median, least, most in (map(float, row[2:]) for row in rows):
        assert 0 < least <= median <= most
    stages = "forward collect backward gradients update produce observe".replace(" ", r" [\d.]+ ")
    assert re.search(rf"sweep: \d+ kernels a step, \S+ TFLOP/s; .* {stages} [\d.]+\n", done.stderr)


def test_an_unknown_shape_is_refused():
    assert "sweep, narrow, default and ladder" in trainer("bench", "--shape", "huge", status=2).stderr
