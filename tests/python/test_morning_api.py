"""From a sweep to the morning's orders, in Python."""

import pandas as pd
import pytest

import isv_trainer as isv
from feeds import PANEL, panel_bars
from harness import TINY, TRAINER

pytestmark = pytest.mark.tooling

LONG = pd.DataFrame(panel_bars(dict.fromkeys("ABCDEF", range(400)))).assign(
    time=lambda frame: pd.to_datetime(frame["time"], unit="s")
)
WIDE = LONG.pivot(index="time", columns="symbol")


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    settings = {key: value for key, value in TINY.items() if not key.startswith("data.")} | PANEL
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAINER", str(TRAINER))
        yield isv.sweep(
            LONG, [1, 2], settings=settings, out=tmp_path_factory.mktemp("morning") / "sweep", progress=False
        )


def test_a_two_level_frame_is_fed_by_time_and_repeats_the_ensembles_ledger(swept):
    with swept.live() as policy:
        answers = policy.feed(WIDE)
    assert set(answers["agreement"]) == {0.5, 1}
    assert list(answers["units"][:-6]) == list(swept.evaluate(progress=False).ledger["units"])


def test_live_and_orders_apply_the_account_to_the_first_live_bar(swept, tmp_path):
    with swept.live(WIDE[:-1], position={"B": 7}, equity=50000) as policy:
        decisions = [policy.act(bar) for bar in LONG[-6:].to_dict("records")]
        units = policy.end().set_index("symbol")["units"].to_dict() | {"F": decisions[-1].units}
        with pytest.raises(isv.InputError, match="needs its symbol"):
            policy.account(split=2)
    assert decisions[:-1] == [None] * 5
    assert decisions[-1].equity == 50000
    orders = swept.orders(WIDE, pd.Series({"B": 7}), 50000, state=tmp_path / "account.h5")
    assert orders["target"].to_dict() == units
    assert orders.loc["B", "order"] == units["B"] - 7
    health = isv.monitor(tmp_path / "account.h5", swept.folder)
    assert (health.alarm, health.bars, health.equity) == (False, 0, 50000)
    with pytest.raises(isv.InputError, match="holds no backtest"):
        isv.monitor(tmp_path / "account.h5", tmp_path)


def test_deploy_says_the_verdict_and_asks_for_a_flag_without_an_edge(swept, tmp_path):
    verdict, lines = swept.report().verdict, []
    with pytest.raises(isv.InputError, match="without_edge=True") as refusal:
        swept.deploy(tmp_path / "policy.h5")
    assert verdict in str(refusal.value)
    assert not list(tmp_path.iterdir())
    policy = swept.deploy(tmp_path / "policy.h5", WIDE, without_edge=True, progress=lines.append)
    assert verdict in lines[0]
    assert policy.orders(LONG, state=tmp_path / "account.h5")["order"].abs().sum() > 0
