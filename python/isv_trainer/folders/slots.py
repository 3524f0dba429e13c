"""What the scripts need of the table in isv/slots.h, so that they work without the trainer. A test compares the two."""

from typing import NamedTuple


class Slot(NamedTuple):
    cold: float
    low: float
    high: float


NO_BOUND = 1e30

SLOTS = {
    "aux_accuracy": Slot(0.5, 0, 1),
    "hold_rate_target": Slot(0.2, 0, 1),
    "hold_rate": Slot(0, 0, 1),
    "aux_rms": Slot(0, 0, NO_BOUND),
    "aux_horizon": Slot(60, 1, 240),
    "win_hold": Slot(0, 0, NO_BOUND),
    "reward_pos_cap": Slot(5, 1, 50),
    "reward_neg_cap": Slot(-10, -100, -2),
    "kelly_wins": Slot(2, 0.5, 100),
    "kelly_losses": Slot(2, 0.5, 100),
    "kelly_sum_wins": Slot(0.01, 0.001, 1),
    "kelly_sum_losses": Slot(0.01, 0.001, 1),
    "dd_floor": Slot(0.25, 0.1, 0.5),
    "hold_temperature": Slot(50, 5, 50),
    "hold_pos_cap": Slot(5, 0.5, 50),
    "hold_neg_cap": Slot(-10, -100, -1),
}
