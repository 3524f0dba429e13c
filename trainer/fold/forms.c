// Settings in the forms that the other layers take.
#include "trainer/fold/fold.h"

ReadOptions settings_read_options(const Settings *settings) {
    return (ReadOptions){.symbol = settings->data.symbol,
                         .columns = settings->data.columns,
                         .timezone = settings->data.timezone,
                         .features = settings->data.features,
                         .date_order = (DateOrder)settings->data.date_order,
                         .decimal = (DecimalMark)settings->data.decimal,
                         .price_scale = settings->data.price_scale,
                         .adjust = settings->data.adjust};
}

FeatureOptions settings_feature_options(const Settings *settings) {
    return (FeatureOptions){.builtin = settings->data.builtin_features,
                            .names = settings->data.features,
                            .lag = settings->data.feature_lag,
                            .session = settings->market.session,
                            .session_zone = settings->market.session_zone};
}

static double zero_for_none(double value) { return isnan(value) ? 0 : value; }

Rules settings_rules(const Settings *settings) {
    return (Rules){.capital = settings->market.capital,
                   .multiplier = settings->market.multiplier,
                   .lot = settings->market.lot,
                   .cost_bps = settings->market.cost_bps,
                   .commission = settings->market.commission,
                   .slippage = settings->market.slippage,
                   .funding_long = settings->market.funding_long,
                   .funding_short = settings->market.funding_short,
                   .leverage = settings->risk.leverage,
                   .kelly_full = settings->risk.kelly_full,
                   .kelly_floor = settings->risk.kelly_floor,
                   .dd_min_scale = settings->risk.dd_min_scale,
                   .rebalance_band = settings->risk.rebalance_band,
                   .ruin = settings->risk.ruin,
                   .units = zero_for_none(settings->risk.units),
                   .max_drawdown = zero_for_none(settings->risk.max_drawdown),
                   .min_hold_bars = settings->reward.min_hold_bars,
                   .min_hold_weight = settings->reward.min_hold_weight,
                   .hold_weight = settings->reward.hold_weight,
                   .episode_bars = settings->train.episode_bars,
                   .allow_short = settings->market.allow_short};
}

NetShape settings_net(const Settings *settings) {
    int builtin = settings->data.builtin_features ? BUILTIN_FEATURES : 0;
    return (NetShape){.inputs = builtin + names_count(settings->data.features) + ACCOUNT_FEATURES,
                      .width = (int)settings->network.width,
                      .aux_h1 = (int)settings->network.aux_h1,
                      .aux_h2 = (int)settings->network.aux_h2,
                      .aux_head = (int)settings->network.aux_head};
}

EngineShape settings_engine_shape(const Settings *settings, int runs, int64_t validation_bars) {
    return (EngineShape){.net = settings_net(settings),
                         .runs = runs,
                         .envs = (int)settings->train.envs,
                         .batch = (int)settings->train.batch,
                         .replay_steps = settings->train.replay_steps,
                         .steps_per_epoch = settings->train.steps_per_epoch,
                         .validation_bars = validation_bars};
}

RunSpec settings_run_spec(const Settings *settings) {
    RunSpec spec = {.seed = (uint64_t)settings->run.seed,
                    .rules = settings_rules(settings),
                    .optimiser = {.learning_rate = (float)settings->train.learning_rate,
                                  .weight_decay = (float)settings->train.weight_decay,
                                  .grad_clip = (float)settings->train.grad_clip,
                                  .tau = (float)settings->train.tau},
                    .gamma = settings->train.gamma,
                    .epsilon_end = settings->train.epsilon_end,
                    .epsilon_steps = settings->train.epsilon_steps};
    Error unused;
    (void)settings_isv(settings, &spec.isv, &unused);
    return spec;
}
