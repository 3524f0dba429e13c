#include "trainer/run/folder/slot_words.h"

#include "isv/slots.h"

static const char *const MEANINGS[] = {
    [ISV_AUX_ACCURACY] = "share of labelled bars whose direction the aux head got right",
    [ISV_HOLD_RATE_TARGET] = "reward.hold_rate_target, which hold_temperature steers by",
    [ISV_HOLD_RATE] = "share of envs that chose to hold",
    [ISV_AUX_RMS] = "size of the aux trunk's activations",
    [ISV_AUX_HORIZON] = "bars ahead whose direction the aux head learns",
    [ISV_WIN_HOLD] = "bars that a winning trade lasts",
    [ISV_REWARD_POS_CAP] = "upper limit of a step's reward",
    [ISV_REWARD_NEG_CAP] = "lower limit of a step's reward",
    [ISV_KELLY_WINS] = "prior count of wins, for sizing",
    [ISV_KELLY_LOSSES] = "prior count of losses, for sizing",
    [ISV_KELLY_SUM_WINS] = "prior sum of wins, as a share of equity",
    [ISV_KELLY_SUM_LOSSES] = "prior sum of losses, as a share of equity",
    [ISV_DD_FLOOR] = "drawdown at which size is cut to risk.dd_min_scale",
    [ISV_HOLD_TEMPERATURE] = "softness of the penalty on closing a trade early",
    [ISV_HOLD_POS_CAP] = "upper limit of the reward for holding",
    [ISV_HOLD_NEG_CAP] = "lower limit of the reward for holding",
    [ISV_LEARNING_RATE] = "AdamW's step size; from train.settle_steps on it falls toward its train.least_rate share",
    [ISV_TARGET_RATE] = "share by which the target network follows each step; at most train.tau",
    [ISV_INPUT_PENALTY] = "the t that an input must reach to earn weights; it rises to train.input_threshold",
    [ISV_INPUTS_ALIVE] = "market inputs that have earned weights; 0 where none beats chance",
    [ISV_HOLDING_CHARGE] = "typical moves taken from each bar with a position, so that only a clear edge is traded",
    [ISV_ENTRY_RATE] = "share of flat bars on which the agent would enter; near 0 it sees no edge",
};
_Static_assert(COUNT_OF(MEANINGS) == ISV_COUNT, "a new slot needs its meaning");

const char *slot_meaning(int slot) { return MEANINGS[slot]; }

void slots_json(Json *json) {
    static const char *const CADENCES[] = {
        [EACH_STEP] = "step", [EACH_EPOCH] = "epoch", [FROM_SETTING] = "setting", [MIRRORED] = "mirrored"};
    json_begin_array(json, "slots");
    for (int slot = 0; slot < ISV_COUNT; slot++) {
        SlotInfo info = slot_info(slot);
        json_begin_object(json, NULL);
        json_string(json, "name", info.name);
        json_integer(json, "id", info.id);
        json_number(json, "cold", info.cold);
        json_number(json, "low", info.low);
        json_number(json, "high", info.high);
        json_string(json, "cadence", CADENCES[info.cadence]);
        json_string(json, "meaning", slot_meaning(slot));
        json_end(json);
    }
    json_end(json);
}
