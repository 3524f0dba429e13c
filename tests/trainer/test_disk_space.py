"""What keeps a basket's sweep small: the ledgers that its seeds do not write, and a ladder's packed state."""

import shutil
import zlib

import h5py
import numpy as np
import pytest

import isv_trainer
from folders import arrays
from harness import START, read_summary, train, trainer, write_config
from isv_trainer.report import make_report
from stock_panel import DAY, make_panel, settings_for

SPARED = ["test_ledger.csv", "trades.csv"]
SMALL = {"fold.train_end": START + 100 * DAY, "fold.validation_end": START + 150 * DAY, "train.envs": 8}


def one_of_many(folder, seeds, changes=None):
    """Trains the first run of a sweep in which a seed's ledgers have 20,000 rows in all."""
    folder.mkdir(exist_ok=True)
    settings = settings_for(folder, make_panel(stocks=40, days=651)) | SMALL | {"fold.count": 2} | (changes or {})
    config, out = write_config(folder / "sweep.ini", settings), folder / "sweep"
    done = trainer("sweep", "--config", config, "--seeds", f"1-{seeds}", "--shard", f"1/{2 * seeds}", "--out", out)
    return out / "fold-1/seed-1", done.stderr


@pytest.mark.parametrize("changes", [{}, {"train.policy": "sides", "fold.min_t": 1000}], ids=["sizes", "kept flat"])
def test_the_seeds_of_a_large_sweep_write_no_ledger_and_eval_writes_it(tmp_path, changes):
    whole, quiet = one_of_many(tmp_path / "small", 99, changes)
    spared, told = one_of_many(tmp_path / "large", 101, changes)
    assert ("run.seed_ledgers" in quiet, told.count("run.seed_ledgers")) == (False, 1)
    assert sorted({path.name for path in whole.iterdir()} - {path.name for path in spared.iterdir()}) == SPARED
    own, other = read_summary(spared), read_summary(whole)
    assert own["files"] == {name: mark for name, mark in other["files"].items() if name not in SPARED}
    assert {key for key in own if own[key] != other[key]} == {"files", "timings"}

    trainer("eval", spared, "--out", tmp_path / "again")
    for name in [*SPARED, "checks.csv"]:
        assert (tmp_path / "again" / name).read_bytes() == (whole / name).read_bytes()
    for table in ("ledger", "trades"):
        with pytest.raises(isv_trainer.InputError, match=r"large sweep write none, unless run\.seed_ledgers"):
            getattr(isv_trainer.load(spared), table)


def test_a_setting_has_them_written_all_the_same(tmp_path):
    run, told = one_of_many(tmp_path, 101, {"run.seed_ledgers": "true"})
    assert "run.seed_ledgers" not in told
    assert set(SPARED) < set(read_summary(run)["files"])


def test_the_report_needs_no_seed_s_ledger(tmp_path):
    settings = settings_for(tmp_path, make_panel(stocks=4, days=300)) | SMALL | {"train.policy": "sides"}
    out = tmp_path / "sweep"
    trainer("sweep", "--config", write_config(tmp_path / "sweep.ini", settings), "--seeds", "1-2", "--out", out)
    shutil.rmtree(out / "ensemble")  # so that the page turns to a seed
    before = make_report(out)
    assert ">Trades<" in before.html
    for name in SPARED:
        for path in out.glob(f"seed-*/{name}"):
            path.unlink()
    after = make_report(out)
    assert after.data == before.data
    assert ">Positions<" in after.html


@pytest.fixture
def ladder(tmp_path):
    settings = settings_for(tmp_path, make_panel(stocks=6, days=200)) | SMALL
    train(tmp_path / "run", settings)
    return tmp_path / "run", settings


def test_a_finished_ladder_goes_on_exactly_from_its_packed_state(ladder, tmp_path):
    out, settings = ladder
    assert {name.split("/")[0] for name in arrays(out / "last.h5")} == {"policy", "state", "trace", "rungs"}
    train(out, settings | {"run.epochs": 3}, "--resume")
    train(tmp_path / "whole", settings | {"run.epochs": 3})
    assert read_summary(out)["timings"]["first_step"] > 0
    for name in ("last.h5", "best.h5", "test_ledger.csv"):
        assert (out / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_a_damaged_pack_is_refused(ladder):
    out, settings = ladder
    with h5py.File(out / "last.h5") as file:
        pack = file["rungs/packed"][()]
    stream = zlib.decompressobj().decompress(pack[2:].tobytes())

    def with_word(index, value):
        """The first array's head has its type in word 12, its rank in 13, and then its extents."""
        words = np.frombuffer(stream, np.uint8).reshape(8, -1).T.copy().view(np.int64)
        words[index] = value
        packed = zlib.compress(words.view(np.uint8).T.tobytes())
        return np.concatenate([pack[:2], np.frombuffer(packed + bytes(-len(packed) % 8), np.int64)])

    heads = [(0, pack[1]), (pack[0] + 1, pack[1]), (pack[0], pack[1] + 8), (pack[0], 2**60)]
    damaged = [pack[:1], pack[: len(pack) // 2], *(np.concatenate([head, pack[2:]]) for head in heads)]
    damaged += [with_word(*change) for change in [(11, -1), (12, 9), (13, 3), (14, -1), (14, 2**62)]]
    for wrong in damaged:
        with h5py.File(out / "last.h5", "r+") as file:
            file.attrs.pop("checksum", None)
            del file["rungs/packed"]
            file["rungs/packed"] = wrong
        assert (
            "rungs/packed is no ladder's state" in train(out, settings | {"run.epochs": 3}, "--resume", status=2).stderr
        )
