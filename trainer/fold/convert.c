#include "trainer/fold/convert.h"

#include "base/system/system.h"
#include "env/time/duration.h"

static const double USUAL_VOLATILITY = 0.1;

static double zero_for_none(double value) { return isnan(value) ? 0 : value; }

ReadOptions settings_read_options(const Settings *settings) {
    static const Adjusting ADJUSTING[] = {ADJUST_NEVER, ADJUST_ALWAYS, ADJUST_AUTO}; // as the setting lists them
    return (ReadOptions){.symbol = settings->data.symbol,
                         .columns = settings->data.columns,
                         .timezone = settings->data.timezone,
                         .features = settings->data.features,
                         .date_order = (DateOrder)settings->data.date_order,
                         .decimal = (DecimalMark)settings->data.decimal,
                         .price_scale = settings->data.price_scale,
                         .adjust = ADJUSTING[settings->data.adjust],
                         .stamp = (StampSide)settings->data.stamp,
                         .dates = (DateKind)settings->data.dates,
                         .symbols = settings->data.symbols,
                         .carry_forward = settings->data.carry_forward,
                         .interval = settings->data.interval,
                         .session_zone = settings->market.session_zone,
                         .spread_column = settings->market.spread_column,
                         .funding_column = settings->market.funding_column,
                         .funding_interval = settings->market.funding_interval,
                         .cash_rate_column = settings->market.cash_rate_column,
                         .universe_column = settings->data.universe_column,
                         .encoding = settings->data.encoding,
                         .session = settings->market.session,
                         .threads = (int)settings->run.threads};
}

static bool memory_fits(const Settings *settings) {
    int views = MEMORY_VIEWS * names_count(settings->data.features),
        account = settings_sizes(settings) ? 0 : ACCOUNT_FEATURES;
    return views <= MOST_USER_FEATURES &&
           (settings->data.builtin_features ? MOST_BUILTIN : 0) + views + account <= MOST_INPUTS;
}

FeatureOptions settings_feature_options(const Settings *settings) {
    int64_t interval = 0; // a session that is resampled into one bar only says where the days are cut
    bool by_days = duration_parse(settings->data.interval, &interval) && interval >= SECONDS_A_DAY;
    return (FeatureOptions){.builtin = settings->data.builtin_features,
                            .names = settings->data.features,
                            .lags = settings->data.feature_lag,
                            .fills_outside = settings->market.early_close == EARLY_CLOSE_FILL,
                            .spread_unit = settings->market.spread_unit,
                            .cash_rate = zero_for_none(settings->market.cash_rate),
                            .warmup_bars = settings->data.warmup_bars,
                            .memory = settings->data.memory && memory_fits(settings),
                            .session = by_days ? "none" : settings->market.session,
                            .session_zone = settings->market.session_zone};
}

static Sizing sizing_of(const Settings *settings) { return *settings->data.symbols ? SIZING_EQUAL_RISK : SIZING_ALONE; }

static double target_volatility(const Settings *settings) {
    if (!isnan(settings->risk.target_volatility)) return settings->risk.target_volatility;
    return sizing_of(settings) == SIZING_ALONE && !settings_sizes(settings) ? 0 : USUAL_VOLATILITY;
}

Rules settings_rules(const Settings *settings) {
    double scale = settings->market.cost_scale;
    return (Rules){.capital = settings->market.capital,
                   .multiplier = settings->market.multiplier,
                   .lot = settings->market.lot,
                   .cost_bps = scale * settings->market.cost_bps,
                   .commission = scale * settings->market.commission,
                   .slippage = scale * settings->market.slippage,
                   .spread_share = scale / 2,
                   .target_volatility = target_volatility(settings),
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
                   .takes_cash = settings->market.financing == FINANCING_CASH,
                   .earns_interest = true,
                   .allow_short = settings->market.allow_short};
}

bool settings_have_cash_rate(const Settings *settings) {
    return !isnan(settings->market.cash_rate) || *settings->market.cash_rate_column;
}

PortfolioRules settings_portfolio(const Settings *settings) {
    PortfolioRules rules = {.sizing = sizing_of(settings),
                            .capital = settings->market.capital,
                            .leverage = settings->risk.leverage,
                            .target_volatility = target_volatility(settings),
                            .correlation = settings->risk.correlation,
                            .max_weight = zero_for_none(settings->risk.max_weight),
                            .ruin = settings->risk.ruin,
                            .max_drawdown = zero_for_none(settings->risk.max_drawdown),
                            .given_weights = settings_policy(settings) == POLICY_WEIGHTS};
    Error unused; // the zone was read when it was set
    if (frequency_parse(settings->risk.rebalance, &rules.rebalance.every))
        (void)zone_load(settings->market.session_zone, &rules.rebalance.zone, &unused);
    return rules;
}

Rules unlimited_rules(Rules rules) {
    rules.target_volatility = USUAL_VOLATILITY;
    rules.leverage = NO_BOUND;
    rules.earns_interest = false;
    rules.lot = rules.units = rules.ruin = rules.max_drawdown = 0;
    return rules;
}

Rules agent_rules(const Settings *settings, Rules real) {
    return sizing_of(settings) == SIZING_ALONE && !settings_sizes(settings) ? real : unlimited_rules(real);
}

static int width_or(int64_t width, int64_t otherwise) { return (int)(width ? width : otherwise); }

NetShape settings_net(const Settings *settings) {
    int64_t width = settings->network.width, half = round_up(width / 2, 64);
    FeatureOptions options = settings_feature_options(settings);
    return (NetShape){.inputs = builtin_inputs(&options) + user_inputs(&options) +
                                (settings_sizes(settings) ? 0 : ACCOUNT_FEATURES),
                      .width = (int)settings->network.width,
                      .aux_h1 = width_or(settings->network.aux_h1, width),
                      .aux_h2 = width_or(settings->network.aux_h2, half),
                      .aux_head = width_or(settings->network.aux_head, half)};
}

EngineShape settings_engine_shape(const Settings *settings, int runs, const RunSpec *spec) {
    EngineShape shape = {.net = settings_net(settings),
                         .sizes = settings_have_ladder(settings),
                         .runs = runs,
                         .envs = (int)settings->train.envs,
                         .batch = (int)settings->train.batch,
                         .replay_steps = settings->train.replay_steps,
                         .steps_per_epoch = settings->train.steps_per_epoch};
    engine_shape_fit(&shape, spec);
    return shape;
}

RunSpec settings_run_spec(const Settings *settings) {
    RunSpec spec = {.seed = (uint64_t)settings->run.seed,
                    .optimiser = {.weight_decay = (float)settings->train.weight_decay,
                                  .grad_clip = (float)settings->train.grad_clip},
                    .gamma = settings->train.gamma,
                    .epsilon_end = settings->train.epsilon_end,
                    .epsilon_steps = settings->train.epsilon_steps};
    Error unused;
    (void)settings_isv(settings, &spec.isv, &unused);
    spec.isv.learner = (LearnerSettings){.learning_rate = settings->train.learning_rate,
                                         .least_rate = settings->train.least_rate,
                                         .tau = settings->train.tau,
                                         .settle_steps = (double)settings->train.settle_steps,
                                         .threshold = settings->train.input_threshold};
    return spec;
}

int settings_threads(const Settings *settings) {
    return settings->run.threads ? (int)settings->run.threads : system_threads();
}

int settings_place(const Settings *settings, Placement *placement, Error *error) {
    if (!settings_have_networks(settings))
        return engine_place(placement, "cpu", PRECISION_FP32, settings_threads(settings), settings_net(settings),
                            error);
    return engine_place(placement, settings->run.device, (Precision)settings->run.precision, settings_threads(settings),
                        settings_net(settings), error);
}
