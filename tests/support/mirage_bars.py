"""Random walks of which release 0.1 said "An edge", each as its bars and its settings. SHORT_TRAINING was enough."""

import random

from harness import random_bars

BARS = 4000
SHORT_TRAINING = {
    "run.epochs": 2,
    "train.batch": 64,
    "train.steps_per_epoch": 128,
    "train.replay_steps": 128,
    "train.epsilon_steps": 64,
    "train.learning_rate": 1e-3,
    "train.tau": 0.05,
}


def funding():
    """A long position earns funding, and a short one pays it. The session keeps it from looking like a holder."""
    settings = {"market.funding_long": -300, "market.funding_short": 300, "market.session": "00:00-16:00"}
    return random_bars(BARS, seconds=3600), settings | {"market.cost_bps": 0.5}


def mixed_units(rate=0.8):
    """For stretches that outlast a late fill, the vendor quotes in another currency."""
    bars, rng, left = random_bars(BARS), random.Random(1), 0
    for bar in bars:
        left = left - 1 if left else 5 * (rng.random() < 0.03)
        if left:
            bar |= {name: bar[name] * rate for name in ("open", "high", "low", "close")}
    return bars, {"market.cost_bps": 0.5}
