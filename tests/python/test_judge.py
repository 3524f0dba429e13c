"""isv.judge, and the verdict on policies without networks."""

import numpy as np
import pandas as pd
import pytest

import isv_trainer as isv
from signal_bars import DAYS, SETTINGS, panel

FOLLOWING = {key: value for key, value in SETTINGS.items() if key != "data.symbols"}
PRICES = ["time", "symbol", "open", "high", "low", "close"]


@pytest.fixture(scope="module")
def frame():
    return panel()


@pytest.fixture
def judged(tmp_path):
    def judge(bars, signal, settings=None, **options):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        return isv.judge(
            bars, signal, FOLLOWING | {"run.threads": 1} | (settings or {}), out, progress=False, **options
        )

    return judge


def test_one_run_of_a_true_forecast_is_an_edge_against_the_named_benchmark(frame, judged):
    report = judged(frame, "truth", {"market.benchmark": "60% S01, 40% S02"}).report()
    assert report.edge, report.verdict
    assert "seeds" not in report.verdict
    page = report._repr_html_()
    assert "which bars your model was fitted" in page
    assert "60% S01, 40% S02" in page
    assert "equal-risk" not in page
    assert "network" not in page


def test_the_linear_policy_walks_forward_to_an_edge_and_is_not_its_own_baseline(frame, tmp_path):
    settings = SETTINGS | {"run.threads": 1, "train.policy": "linear", "data.features": ["x"]}
    report = isv.sweep(frame, [1, 2], 2, settings=settings, out=tmp_path / "sweep", progress=False).report()
    assert report.edge, report.verdict
    assert "the linear forecast" not in report._repr_html_()


def test_noise_has_no_edge_even_where_it_is_made_to_trade(frame, judged):
    for sign in (1, -1):
        assert not judged(frame, sign * frame["noise"], {"fold.min_t": None}).report().edge


def test_tomorrows_return_is_called_a_leak(frame, judged):
    report = judged(frame, "tomorrow", folds=2).report()
    assert not report.edge
    assert 'leak the future: "tomorrow"' in report.verdict


def test_a_model_that_knew_its_validation_bars_is_flagged(frame, judged):
    fitted = frame["tomorrow"].where(frame["day"] < 0.69 * DAYS, frame["truth"])
    assert "far better in the validation range" in judged(frame, fitted).report()._repr_html_()


def test_every_form_of_a_signal_gives_the_same_ledger(frame, judged):
    bars, keyed = frame[PRICES], frame.set_index(["time", "symbol"])["truth"]
    expected = judged(frame, "truth").ledger
    shuffled = bars.sample(frac=1, random_state=1)
    forms = [
        (bars, frame["truth"].to_numpy()),
        (shuffled, frame["truth"]),
        (shuffled, keyed.swaplevel().sample(frac=1, random_state=2)),
        (bars.set_index(["time", "symbol"]), keyed.unstack()),
        (bars.pivot(index="time", columns="symbol"), keyed),
        (bars.astype({"time": str}), frame.astype({"time": str}).pivot(index="time", columns="symbol", values="truth")),
    ]
    for given, signal in forms:
        pd.testing.assert_frame_equal(judged(given, signal).ledger, expected)


def test_sparse_weights_hold_until_the_next_and_leave_out_what_they_do_not_name(frame, judged):
    days = frame["time"].unique()
    weights = pd.DataFrame({"S00": [0.5, np.nan], "S01": [np.nan, 0.25]}, days[[100, 850]])
    ledger = judged(frame[PRICES], weights, weights=True).ledger.query("units != 0")
    assert ledger.groupby("symbol").size().to_dict() == {"S00": 151, "S01": 149}


def test_weights_dated_where_there_is_no_bar_go_to_the_next(frame, judged):
    """The second date is a Sunday, and S00 has no bar on the Monday either."""
    bars = frame[(frame["time"] != "2019-04-01") | (frame["symbol"] != "S00")][PRICES]
    weights = pd.DataFrame({"S00": [0.5, np.nan], "S01": [np.nan, 0.25]}, pd.to_datetime(["2016-06-01", "2019-03-31"]))
    ledger = judged(bars, weights, weights=True).ledger.query("units != 0").reset_index()
    days = ledger["time"].dt.strftime("%F").groupby(ledger["symbol"].astype(str))
    assert (days.max()["S00"], days.min()["S01"]) == ("2019-04-02", "2019-04-02")


def test_a_forecast_that_ends_early_is_warned_of_and_a_mix_may_be_a_dict(frame, judged):
    mix = {"market.benchmark": {"S01": 0.6, "S02": 0.4}}
    with pytest.warns(isv.TrainerWarning, match="traded for 100 more bars"):
        run = judged(frame[PRICES], frame["truth"][frame["day"] < DAYS - 100], mix)
    assert run.summary["benchmark"]["name"] == "60% S01, 40% S02"


def test_seeds_add_nothing_to_a_policy_without_networks(frame, tmp_path):
    found = isv.sweep(
        frame, [1, 2], settings=SETTINGS | {"data.signal": "truth"}, out=tmp_path, progress=False
    ).report()
    assert (len(found.data["seeds"]), found.data["ensemble"], found.edge) == (1, None, True)


def test_a_late_signal_sets_its_own_ranges(frame, tmp_path):
    late = frame["truth"][frame["day"] >= 850]
    ranges = isv.judge(frame[PRICES], late, {"run.threads": 1}, tmp_path / "run", progress=False).summary["ranges"]
    assert (ranges["validation"]["begin"], ranges["test"]["begin"]) == (850, 900)


def test_a_signal_that_does_not_fit_the_bars_is_refused(frame, judged):
    keyed = frame.set_index(["time", "symbol"])["truth"]
    for signal, cause in [
        (keyed.to_numpy()[1:], "shape"),
        (keyed.tz_localize("UTC", level="time"), "zone"),
        (keyed.rename(str.lower, level="symbol"), "none of the signal's"),
        (pd.concat([keyed, keyed[:1]]), "two values"),
        (frame["symbol"], "must hold numbers"),
        (keyed.rename(lambda day: f"{day:%d/%m/%Y}", level="time"), "hold datetimes"),
    ]:
        with pytest.raises(isv.InputError, match=cause):
            judged(frame[PRICES], signal)
