// Settings in an older format. Such a file stands for a run that was made, so neither a changed default nor a new key
// may reach it. A format's values are never edited once it is released.
#include "trainer/settings/keys.h"

#include <stdlib.h>
#include <string.h>

// Every key has a row: its default in format 1, or the value at which it does what was done before it existed.
// market.cost_bps has none, since it follows the other fees as it always did.
static const char *const FORMAT_1[KEY_COUNT] = {
    [KEY_run_seed] = "1",
    [KEY_run_epochs] = "32",
    [KEY_run_device] = "auto",
    [KEY_run_precision] = "auto",
    [KEY_run_threads] = "all",
    [KEY_run_checkpoint_seconds] = "60",
    [KEY_data_file] = "",
    [KEY_data_synthetic] = "none",
    [KEY_data_bars] = "500000",
    [KEY_data_symbol] = "",
    [KEY_data_columns] = "",
    [KEY_data_date_order] = "auto",
    [KEY_data_decimal] = "auto",
    [KEY_data_timezone] = "UTC",
    [KEY_data_price_scale] = "1",
    [KEY_data_adjust] = "false",
    [KEY_data_features] = "",
    [KEY_data_feature_lag] = "0",
    [KEY_data_builtin_features] = "true",
    [KEY_data_warmup_bars] = "512",
    [KEY_fold_train_end] = "60%",
    [KEY_fold_validation_end] = "80%",
    [KEY_fold_embargo_bars] = "0",
    [KEY_fold_count] = "1",
    [KEY_fold_index] = "1",
    [KEY_fold_window] = "expanding",
    [KEY_fold_min_t] = "none",
    [KEY_market_capital] = "100000",
    [KEY_market_multiplier] = "1",
    [KEY_market_lot] = "0",
    [KEY_market_commission] = "0",
    [KEY_market_slippage] = "0",
    [KEY_market_funding_long] = "0",
    [KEY_market_funding_short] = "0",
    [KEY_market_allow_short] = "true",
    [KEY_market_session] = "none",
    [KEY_market_session_zone] = "UTC",
    [KEY_risk_leverage] = "1",
    [KEY_risk_kelly_full] = "0.1",
    [KEY_risk_kelly_floor] = "0.25",
    [KEY_risk_dd_min_scale] = "0.25",
    [KEY_risk_rebalance_band] = "0.25",
    [KEY_risk_ruin] = "0.5",
    [KEY_risk_units] = "none",
    [KEY_risk_max_drawdown] = "none",
    [KEY_reward_min_hold_bars] = "5",
    [KEY_reward_min_hold_weight] = "0.05",
    [KEY_reward_hold_weight] = "0.05",
    [KEY_reward_hold_rate_target] = "0.2",
    [KEY_network_width] = "256",
    [KEY_network_aux_h1] = "256",
    [KEY_network_aux_h2] = "128",
    [KEY_network_aux_head] = "128",
    [KEY_train_envs] = "4096",
    [KEY_train_batch] = "4096",
    [KEY_train_steps_per_epoch] = "256",
    [KEY_train_replay_steps] = "256",
    [KEY_train_episode_bars] = "1024",
    [KEY_train_gamma] = "0.95",
    [KEY_train_learning_rate] = "0.0003",
    [KEY_train_weight_decay] = "1",
    [KEY_train_grad_clip] = "10",
    [KEY_train_tau] = "0.005",
    [KEY_train_epsilon_end] = "0.05",
    [KEY_train_epsilon_steps] = "1024",
    [KEY_train_isv_warm_start] = "true",
    // Keys since format 2.
    [KEY_market_cost_stated] = "false",
    [KEY_data_feature_scaling] = "standard",
    [KEY_data_cleared_features] = "",
    [KEY_data_symbols] = "",
    [KEY_market_early_close] = "fill",
    [KEY_market_instruments] = "",
    [KEY_market_funding_column] = "",
    [KEY_market_spread_column] = "",
    [KEY_market_spread_unit] = "1",
    [KEY_market_cost_scale] = "1",
    [KEY_risk_target_volatility] = "auto",
    [KEY_risk_correlation] = "0.1",
    [KEY_data_stamp] = "start",
    [KEY_data_dates] = "calendar",
    [KEY_data_interval] = "none",
    [KEY_data_carry_forward] = "",
    [KEY_data_reader] = "1",
    [KEY_reward_holding_charge] = "0",
    [KEY_reward_drift_t] = "0",
    [KEY_train_settle_steps] = "none",
    [KEY_train_least_rate] = "1",
    [KEY_train_input_threshold] = "0",
    [KEY_train_keep_epoch] = "highest",
};

static const char *const *const FORMATS[SETTINGS_VERSION] = {[1] = FORMAT_1};

long format_of(const char *text) {
    for (; *text; text += strspn(text, "\r\n")) {
        text = typed_skip(text);
        if (!strncmp(text, SETTINGS_HEADING, strlen(SETTINGS_HEADING)))
            return (long)most(strtol(text + strlen(SETTINGS_HEADING), NULL, 10), 0);
        text += strcspn(text, "\r\n");
    }
    return 0;
}

const char *format_value(int format, int key) {
    return format > 0 && format < SETTINGS_VERSION ? FORMATS[format][key] : NULL;
}

int format_complete(Settings *settings, int format, const int line[KEY_COUNT], Error *error) {
    for (int key = 0; key < KEY_COUNT; key++) {
        const char *value = format_value(format, key);
        if (line[key] || !value) continue;
        TRY(value_store(settings, &SETTING_KEYS[key], value, (ValueOrigin){0}, error));
        settings->named[key] = true;
    }
    values_follow(settings);
    return STATUS_OK;
}
