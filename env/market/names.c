#include "env/market/names.h"

// clang-format off
static const char *const BUILTIN_NAMES[] = {
    "trend_2", "trend_4", "trend_8", "trend_16", "trend_32", "trend_64", "trend_128", "trend_256",
    "return_lag_0", "return_lag_1", "return_lag_2", "return_lag_3", "return_lag_4", "return_lag_5", "return_lag_6",
    "return_lag_7", "return_lag_8", "return_lag_9", "return_lag_10", "return_lag_11", "return_lag_12",
    "return_lag_13", "return_lag_14", "return_lag_15",
    "momentum_2", "momentum_4", "momentum_8", "momentum_16", "momentum_32", "momentum_64", "momentum_128",
    "momentum_256",
    "place_in_range_1", "place_in_range_4", "place_in_range_16", "place_in_range_64", "place_in_range_256",
    "place_in_range_512",
    "volatility_2", "volatility_8", "volatility_32", "volatility_128",
    "bar_range_lag_0", "bar_range_lag_1", "bar_range_lag_2", "bar_range_lag_3",
    "volume_now", "volume_1", "volume_4", "volume_16", "volume_64", "volume_128",
    "time_of_day_sin", "time_of_week_sin", "time_of_day_cos", "time_of_week_cos",
    "time_of_day_2_sin", "time_of_day_2_cos", "time_of_day_3_sin", "time_of_day_3_cos", "time_of_day_4_sin",
    "time_of_day_4_cos", "time_of_week_2_sin", "time_of_week_2_cos",
};
// clang-format on
_Static_assert(COUNT_OF(BUILTIN_NAMES) == MOST_BUILTIN, "every column has a name");

const char *builtin_feature_name(int column) { return BUILTIN_NAMES[column]; }
