// One value: from what was typed to its field, and back to text.
#include "env/bars/bars.h"
#include "env/market/market.h"
#include "env/time/duration.h"
#include "env/time/hours.h"
#include "env/trading/timetable.h"
#include "kernels/maths/maths.h"
#include "trainer/settings/keys.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_SIZE = sizeof(SettingWORD) };
static const double SIZES_GAMMA = 0.9;
enum { BASKET_LEVERAGE = 5 }; // calm instruments, such as bond futures, need it to bear their share of the risk

// The index of `word` in a list with commas, whatever its case; -1 where it is not there.
static int word_index(const char *list, const char *word) {
    char lower[WORD_SIZE], name[WORD_SIZE];
    snprintf(lower, sizeof lower, "%s", word);
    for (char *at = lower; *at; at++) *at = (char)tolower((unsigned char)*at);
    for (int index = 0; list && index < names_count(list); index++)
        if (!strcmp(lower, names_at(list, index, name, sizeof name))) return index;
    return -1;
}

// 0 for any word for false, 1 for true, and -1 for another word.
static int flag_index(const char *word) {
    int index = word_index("false, true, no, yes, off, on, 0, 1, n, y", word);
    return index < 0 ? index : index % 2;
}

static int not_allowed(const Key *key, const char *word, Error *error) {
    char allowed[160];
    key_allowed(key, allowed, sizeof allowed);
    if (!*word) return REFUSE(error, "the value is missing; it must be %s", allowed);
    return REFUSE(error, "it must be %s, not '%s'", allowed, word);
}

// Word processors turn a hyphen into a dash or a minus sign.
static void plain_hyphens(char *word) {
    for (char *at = word; *at; at++) {
        if (strncmp(at, "\u2212", 3) != 0 && strncmp(at, "\u2013", 3) != 0) continue;
        *at = '-';
        memmove(at + 1, at + 3, strlen(at + 3) + 1);
    }
}

static int read_number(const Key *key, const char *word, void *field, Error *error) {
    const Allowed *allowed = &key->allowed;
    bool whole = key->kind == KIND_INTEGER, percent = false;
    double value = whole ? 0 : word_index(allowed->words, word) > 0 ? SECOND_WORD : (double)NAN;
    if (word_index(allowed->words, word) < 0) {
        if (!strpbrk(word, "0123456789")) return not_allowed(key, word, error);
        TRY(typed_number(word, whole, allowed->form == FORM_SHARE, &value, &percent, error));
        bool within = (allowed->above ? value > allowed->low : value >= allowed->low) &&
                      (allowed->under ? value < allowed->high : value <= allowed->high);
        if (!within || (percent && allowed->form == FORM_NUMBER) ||
            (whole && fmod(value, (double)most(allowed->multiple, 1)) != 0))
            return not_allowed(key, word, error);
    }
    if (whole)
        *(int64_t *)field = (int64_t)value;
    else
        *(double *)field = value;
    return STATUS_OK;
}

// Spelt one way, as ISO, so that two spellings of one date are one setting.
static int read_date(const char *word, Boundary *boundary, Error *error) {
    static const Zone EAST = {.offset = {3600}};
    int64_t time = 0, eastern = 0;
    Error cause;
    if (time_parse(word, NULL, &time, &cause) || time_parse(word, &EAST, &eastern, &cause))
        return REFUSE(error, "it must be a share such as 60%%, or a date such as 2024-01-31: %.1000s", cause.text);
    char text[TIME_TEXT];
    time_format(time, text);
    bool local = time != eastern;
    if (local) text[strcspn(text, time % SECONDS_A_DAY ? "Z" : "T")] = 0;
    boundary->share = -1;
    snprintf(boundary->text, sizeof boundary->text, "%s", text);
    return STATUS_OK;
}

static int read_boundary(const Key *key, const char *word, Boundary *boundary, Error *error) {
    double share = 0;
    bool percent = false;
    Error cause;
    bool number = !typed_number(word, false, true, &share, &percent, &cause);
    if (number && share > 0 && share <= 1) {
        boundary->share = (int64_t)floor(share * WHOLE_SHARE + 0.5);
        snprintf(boundary->text, sizeof boundary->text, "%s%%",
                 number_text((double)boundary->share / (WHOLE_SHARE / 100)).text);
        return boundary->share ? STATUS_OK : not_allowed(key, word, error);
    }
    // 60 and 2024 would pass for seconds since 1970; the least number that is a date is a compact one.
    if (!*word || strchr(word, '%') || (number && share < 1e7)) return not_allowed(key, word, error);
    return read_date(word, boundary, error);
}

static int read_device(const Key *key, const char *word, char *device, Error *error) {
    static const char DEVICES[] = "auto, cpu, cuda";
    const char *colon = strchr(word, ':');
    char name[WORD_SIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, ":"), word);
    int index = word_index(DEVICES, name);
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    if (index < 0 || (colon && (index != 2 || digits < 1 || digits > 3 || colon[1 + digits])))
        return not_allowed(key, word, error);
    if (colon)
        snprintf(device, WORD_SIZE, "cuda:%ld", strtol(colon + 1, NULL, 10));
    else
        names_at(DEVICES, index, device, WORD_SIZE);
    return STATUS_OK;
}

// A zone or a session: its default in any case, or what the calendar takes.
static int read_clock(const Key *key, const char *word, char *field, Error *error) {
    Hours hours;
    bool zone = key->allowed.form == FORM_ZONE;
    if (!*word) return not_allowed(key, word, error);
    if (word_index(zone ? "utc" : "none", word) >= 0) word = key->fallback;
    TRY(hours_load(zone ? NULL : word, zone ? word : NULL, &hours, error));
    snprintf(field, WORD_SIZE, "%s", word);
    return STATUS_OK;
}

static int read_interval(const Key *key, const char *word, char *field, Error *error) {
    int64_t seconds = 0;
    if (duration_may_be_months(word))
        return REFUSE(error, "'%s' may mean months or minutes: write minutes as 1m or 1min. The longest is 1w", word);
    if (word_index("none", word) < 0 && !duration_parse(word, &seconds)) return not_allowed(key, word, error);
    if (seconds)
        duration_format(seconds, field);
    else
        snprintf(field, WORD_SIZE, "none");
    return STATUS_OK;
}

static int read_frequency(const Key *key, const char *word, char *field, Error *error) {
    Frequency every;
    if (duration_may_be_months(word)) return REFUSE(error, "'%s' may mean months or minutes: write 1mo or 1min", word);
    if (word_index("none", word) >= 0)
        snprintf(field, WORD_SIZE, "none");
    else if (frequency_parse(word, &every))
        frequency_format(every, field);
    else
        return not_allowed(key, word, error);
    return STATUS_OK;
}

static int read_word(const Key *key, const char *typed, ValueOrigin source, void *field, Error *error) {
    char word[WORD_SIZE];
    bool more = false, prose = key->allowed.form == FORM_TEXT;
    TRY(typed_item(&typed, (ItemSyntax){source.comments, false, prose}, word, sizeof word, &more, error));
    if (prose) {
        snprintf(field, key->size, "%s", word);
        return STATUS_OK;
    }
    plain_hyphens(word);
    typed_trim(word);
    const char *value = typed_skip(word);
    int index = -1;
    switch (key->allowed.form) {
    case FORM_FLAG:
        index = flag_index(value);
        if (index >= 0) *(bool *)field = index;
        break;
    case FORM_CHOICE:
        index = word_index(key->allowed.words, value);
        if (index < 0 && flag_index(value) >= 0)
            index = word_index(key->allowed.words, flag_index(value) ? "true" : "false");
        if (index >= 0) *(int *)field = index;
        break;
    case FORM_INTERVAL:
        return read_interval(key, value, field, error);
    case FORM_FREQUENCY:
        return read_frequency(key, value, field, error);
    case FORM_DEVICE:
        return read_device(key, value, field, error);
    case FORM_ZONE:
    case FORM_SESSION:
        return read_clock(key, value, field, error);
    case FORM_BOUNDARY:
        return read_boundary(key, value, field, error);
    default:
        return read_number(key, value, field, error);
    }
    return index >= 0 ? STATUS_OK : not_allowed(key, value, error);
}

// Quotes may hold one name or the whole list. The names are stored trimmed, with a bare comma between.
static int read_names(const char *typed, ValueOrigin source, char *names, size_t size, Error *error) {
    SettingTEXT item;
    size_t length = 0;
    for (bool more = true, first = true; more;) {
        TRY(typed_item(&typed, (ItemSyntax){source.comments, true, true}, item, sizeof item, &more, error));
        for (char *name = item; name; first = false) {
            char *comma = strchr(name, ',');
            if (comma) *comma = 0;
            typed_trim(name);
            length += (size_t)snprintf(names + length, size - length, "%s%s", first ? "" : ",", typed_skip(name));
            if (length >= size) return REFUSE(error, "the value is longer than %zu bytes", size - 1);
            name = comma ? comma + 1 : NULL;
        }
    }
    while (length && names[length - 1] == ',') names[--length] = 0;
    if (word_index("none", names) >= 0) *names = 0;
    return STATUS_OK;
}

// Each is spelt one way, and a list of equal ones as one.
static int read_counts(const Key *key, char *list, Error *error) {
    SettingTEXT spelt = "";
    size_t length = 0, first_length = 0;
    double first = 0;
    bool equal = true;
    for (int i = 0; i < most(names_count(list), 1); i++) {
        char word[WORD_SIZE];
        double count = 0;
        bool percent = false;
        names_at(list, i, word, sizeof word);
        if (i == MOST_USER_FEATURES || typed_number(word, true, false, &count, &percent, error) || percent ||
            !(count >= 0 && count <= 1e6 && count == floor(count)))
            return not_allowed(key, word, error);
        length += (size_t)snprintf(spelt + length, sizeof spelt - length, "%s%.0f", i ? "," : "", count);
        if (!i) first = count;
        if (!i) first_length = length;
        equal &= count == first;
    }
    snprintf(list, sizeof spelt, "%.*s", (int)(equal ? first_length : length), spelt);
    return STATUS_OK;
}

static int read_list(const Key *key, const char *typed, ValueOrigin source, char *field, Error *error) {
    SettingTEXT list = "";
    TRY(key->allowed.form == FORM_BENCHMARK ? benchmark_read(typed, source, list, sizeof list, error)
        : key->kind == KIND_PATHS           ? paths_read(typed, source, list, sizeof list, error)
                                            : read_names(typed, source, list, sizeof list, error));
    if (key == &SETTING_KEYS[KEY_data_features] && names_count(list) > MOST_USER_FEATURES)
        return REFUSE(error, "it names %d columns, and %d is the most", names_count(list), MOST_USER_FEATURES);
    if (key->allowed.form == FORM_COUNTS) TRY(read_counts(key, list, error));
    if (key->allowed.form == FORM_PATH && strchr(list, '\n')) return REFUSE(error, "it must be one path, not a list");
    snprintf(field, key->size, "%s", list);
    return STATUS_OK;
}

static int read_value(const Key *key, const char *typed, ValueOrigin source, void *field, Error *error) {
    for (const char *at = typed; *at; at++)
        if (iscntrl((unsigned char)*at) && *at != '\t') return REFUSE(error, "the value holds a control character");
    bool list = key->kind == KIND_TEXT || key->kind == KIND_PATHS;
    return list ? read_list(key, typed, source, field, error) : read_word(key, typed, source, field, error);
}

int value_store(Settings *settings, const Key *key, const char *typed, ValueOrigin source, Error *error) {
    int status = read_value(key, typed, source, (char *)settings + key->offset, error);
    if (status) error_prefix(error, "%s", key->name);
    if (!status && key == &SETTING_KEYS[KEY_data_features]) settings->signal_added = false;
    return status;
}

void values_follow(Settings *settings) {
    const bool *named = settings->named;
    double assumed = strtod(SETTING_KEYS[KEY_market_cost_bps].fallback, NULL);
    bool itemised = settings->market.commission > 0 || settings->market.slippage > 0 || *settings->market.spread_column;
    if (!named[KEY_market_cost_bps]) {
        settings->market.cost_bps = itemised ? 0 : assumed;
        settings->market.cost_stated &= named[KEY_market_cost_stated];
    }
    settings->market.cost_stated |= itemised || settings->market.cost_bps != assumed;
    if (!named[KEY_market_session_zone]) memcpy(settings->market.session_zone, settings->data.timezone, WORD_SIZE);
    signal_follow(settings);
    bool sizes = settings_sizes(settings);
    if (!named[KEY_train_gamma])
        settings->train.gamma = sizes ? SIZES_GAMMA : strtod(SETTING_KEYS[KEY_train_gamma].fallback, NULL);
    if (!named[KEY_risk_leverage]) settings->risk.leverage = *settings->data.symbols ? BASKET_LEVERAGE : 1;
}

int value_set(Settings *settings, const Key *key, const char *typed, ValueOrigin source, Error *error) {
    TRY(value_store(settings, key, typed, source, error));
    settings->named[key - SETTING_KEYS] = true;
    // config.ini names cost_bps whoever chose it, and then says who did with cost_stated.
    settings->market.cost_stated |= key == &SETTING_KEYS[KEY_market_cost_bps];
    values_follow(settings);
    return STATUS_OK;
}

static void print_list(const char *list, size_t size, const char *separator, bool quoted, Text *text) {
    for (const char *end = list + size; list < end;) {
        size_t length = strcspn(list, separator);
        if (quoted)
            typed_quote(list, length, true, text);
        else
            text_append(text, list, length);
        list += length;
        if (list < end) {
            list++;
            text_add(text, ", ");
        }
    }
}

void value_print(const Settings *settings, const Key *key, bool quoted, Text *text) {
    const void *field = (const char *)settings + key->offset;
    const char *words = key->allowed.words;
    char word[WORD_SIZE];
    text_add(text, "");
    switch (key->kind) {
    case KIND_INTEGER:
        if (words && !*(const int64_t *)field)
            text_add(text, words);
        else
            text_printf(text, "%" PRId64, *(const int64_t *)field);
        break;
    case KIND_NUMBER:
    case KIND_OPTIONAL:
        if (words && !is_finite(*(const double *)field))
            text_add(text, names_at(words, *(const double *)field == SECOND_WORD, word, sizeof word));
        else
            text_add(text, number_text(*(const double *)field).text);
        break;
    case KIND_FLAG:
        text_add(text, *(const bool *)field ? "true" : "false");
        break;
    case KIND_CHOICE:
        text_add(text, names_at(words, *(const int *)field, word, sizeof word));
        break;
    case KIND_TEXT:
    case KIND_PATHS:
        print_list(field, key == &SETTING_KEYS[KEY_data_features] ? own_features_length(settings) : strlen(field),
                   key->kind == KIND_PATHS ? "\n" : ",", quoted, text);
        break;
    case KIND_WORD:
    case KIND_BOUNDARY: {
        const char *value = key->kind == KIND_WORD ? field : ((const Boundary *)field)->text;
        if (quoted)
            typed_quote(value, strlen(value), false, text);
        else
            text_add(text, value);
    }
    }
}
