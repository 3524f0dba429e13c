#include "env/bars/table/values.h"

bool row_adjusts(const RowSetting *setting) {
    return setting->reading->options.adjust != ADJUST_NEVER && setting->layout->column[ROLE_ADJUSTED] != NO_COLUMN;
}

static int adjust(const RowSetting *setting, double *value, Error *error) {
    double adjusted = value[ROLE_ADJUSTED], close = value[ROLE_CLOSE];
    bool wanted = row_adjusts(setting);
    if (wanted && !(adjusted > 0))
        return REFUSE_AT(*setting->place, error,
                         "scaling the bars needs an adjusted close above zero in every row: data.adjust = false reads "
                         "them as they stand");
    if (fabs(adjusted - close) > 1e-6 * close)
        mends_add(&setting->reading->mends, wanted ? MEND_ADJUSTED : MEND_UNADJUSTED, *setting->place, 1);
    // A price equal to the close stays equal to it, whatever the rounding.
    for (int role = 0; role < PRICES && wanted && close > 0; role++)
        value[role] = value[role] == close ? adjusted * (value[role] / close) : value[role] * (adjusted / close);
    if (wanted && !isnan(value[ROLE_ADJUSTED_VOLUME])) value[ROLE_VOLUME] = value[ROLE_ADJUSTED_VOLUME];
    return STATUS_OK;
}

static void rescale(double scale, double *prices) {
    // 1e-9 is not exact, but 1e9 is: dividing gives the price that the vendor would have printed.
    double divisor = floor(1 / scale + 0.5);
    for (int role = 0; role < PRICES; role++)
        prices[role] = 1 / divisor == scale ? prices[role] / divisor : prices[role] * scale;
}

static double read_volume(const RowSetting *setting, const double *value) {
    double volume = 0;
    bool missing = false;
    for (int role = ROLE_VOLUME; role <= ROLE_DOWN; role++) {
        if (value[role] >= 0)
            volume += value[role];
        else
            missing |= setting->layout->column[role] != NO_COLUMN;
    }
    if (missing) mends_add(&setting->reading->mends, MEND_NO_VOLUME, *setting->place, 1);
    return volume;
}

static uint16_t split_number(BarReading *reading, double ratio) {
    if (!(ratio > 0) || ratio == 1) return 0;
    int number = 1;
    while (number <= reading->split_count && reading->split_ratio[number] != ratio) number++;
    if (number > MOST_SPLIT_RATIOS) return 0;
    reading->split_count = (int)most(reading->split_count, number);
    reading->split_ratio[number] = ratio;
    return (uint16_t)number;
}

static int check_rates(BarPlace place, const double *value, Error *error) {
    if (fabs(value[ROLE_FUNDING]) >= 1 || fabs(value[ROLE_FUNDING_WITHIN]) >= 1 || value[ROLE_SPREAD] > 1e30)
        return REFUSE_AT(place, error,
                         "the spread or the funding is too large. Funding is a share of the position's value: write "
                         "one basis point as 0.0001 or 0.01%%");
    if (value[ROLE_CASH_RATE] <= -100 || value[ROLE_CASH_RATE] > 1e4)
        return REFUSE_AT(place, error, "the cash rate, %g, is not between -100 and 10000 percent a year",
                         value[ROLE_CASH_RATE]);
    if (value[ROLE_ENDING] < -1 || value[ROLE_ENDING] > 1e4)
        return REFUSE_AT(
            place, error,
            "the delisting return, %g, is no share of the last close: write a loss of 30%% as -0.3 or -30%%",
            value[ROLE_ENDING]);
    return STATUS_OK;
}

// An adjusted close of 0 does not tell how to scale the open.
static void keep_open(Bar *bar, bool adjusted) {
    if (adjusted || bar->open < LEAST_PRICE || max_of(bar->open, bar->high) > MOST_PRICE) {
        bar->open = bar->high = bar->low = 0;
        return;
    }
    bar->high = max_of(bar->high, bar->open);
    bar->low = bar->low < LEAST_PRICE ? bar->open : min_of(bar->low, bar->open);
}

static float or_zero(double value) { return isnan(value) ? 0 : (float)value; }

static float adjustment_of(double value) { return value > 0 && value < MOST_PRICE ? (float)value : 0; }

int values_to_bar(const RowSetting *setting, double *value, Bar *bar, Origin *origin, Error *error) {
    const int *column = setting->layout->column;
    BarReading *reading = setting->reading;
    if (column[ROLE_ADJUSTED] != NO_COLUMN && value[ROLE_CLOSE] != 0) {
        if (row_adjusts(setting)) origin->factor = adjustment_of(value[ROLE_ADJUSTED] / value[ROLE_CLOSE]);
        TRY(adjust(setting, value, error));
    }
    if (reading->options.price_scale != 1) rescale(reading->options.price_scale, value);
    if (setting->layout->roles_end > ROLE_ENDING) TRY(check_rates(*setting->place, value, error));
    *bar = (Bar){.open = value[ROLE_OPEN],
                 .high = value[ROLE_HIGH],
                 .low = value[ROLE_LOW],
                 .close = value[ROLE_CLOSE],
                 .volume = read_volume(setting, value),
                 .roll = value[ROLE_ROLL] > 0,
                 .funding = or_zero(value[ROLE_FUNDING]),
                 .funding_within = or_zero(value[ROLE_FUNDING_WITHIN]),
                 .cash_rate = column[ROLE_CASH_RATE] == NO_COLUMN ? 0 : (float)value[ROLE_CASH_RATE],
                 .ending = or_zero(value[ROLE_ENDING]),
                 .ends = !isnan(value[ROLE_ENDING]),
                 .excluded = column[ROLE_MEMBER] != NO_COLUMN && value[ROLE_MEMBER] != 1,
                 .untradable = value[ROLE_HALTED] == 1 || value[ROLE_TRADING] == 0};
    if (column[ROLE_SPREAD] != NO_COLUMN) bar->spread = value[ROLE_SPREAD] >= 0 ? (float)value[ROLE_SPREAD] : NAN;
    if (bar->close == 0) keep_open(bar, row_adjusts(setting));
    if (column[ROLE_FACTOR] != NO_COLUMN) origin->factor = adjustment_of(value[ROLE_FACTOR]);
    origin->dividend = adjustment_of(value[ROLE_DIVIDEND] * reading->options.price_scale);
    origin->base = value[ROLE_RETURN] > -1 ? adjustment_of(value[ROLE_CLOSE] / (1 + value[ROLE_RETURN])) : 0;
    origin->split = split_number(reading, value[ROLE_SPLIT]);
    return STATUS_OK;
}
