#include "env/bars/csv/stamp.h"
#include "env/bars/csv/number.h"
#include "kernels/maths/maths.h"

enum { FIRST_YEAR = 1700, LAST_YEAR = 2199, CLOCK_CODES = 1 << 17, SERIAL_OF_1970 = 25569 };
static const int64_t EPOCH_LIMIT = INT64_C(7258118400); // the start of 2200

typedef struct {
    int64_t value; // of the first 18
    int count;
} Digits;

static inline Digits take_digits(Span *cell) {
    Digits digits = {0, 0};
    for (; cell->at < cell->end && is_digit(*cell->at); cell->at++)
        if (digits.count++ < 18) digits.value = 10 * digits.value + (*cell->at - '0');
    return digits;
}

static inline char peek(Span cell, int ahead) { return (char)(ahead < span_length(cell) ? cell.at[ahead] : 0); }

static Span take_word(Span *cell) {
    Span word = {cell->at, cell->at};
    while (is_letter(peek(*cell, 0)) || (word.at < cell->at && is_wide(peek(*cell, 0)))) word.end = ++cell->at;
    return word;
}

// What may stand between the parts of a date, the characters for year, month and day among it.
static inline bool take_punctuation(Span *cell) {
    const char *first = cell->at;
    for (char c; (c = peek(*cell, 0)) == '-' || c == '/' || c == '.' || c == ' ' || c == ',' || c == '_' || is_wide(c);)
        cell->at++;
    return cell->at > first;
}

// English, German, French, Spanish, Italian, Portuguese and Dutch, by their starts, without accented letters.
static int take_month(Span *cell) {
    static const char *const MONTHS[] = {"jan ene gen jn",
                                         "feb fv fev",
                                         "mar mr mrz mrt maa",
                                         "apr avr abr",
                                         "may mai mag mei",
                                         "jun juin giu",
                                         "jul juil lug",
                                         "aug aot aou ago",
                                         "sep set",
                                         "oct okt ott out",
                                         "nov",
                                         "dec dez dc dic"};
    Span rest = *cell, word = take_word(&rest);
    char letters[4];
    int count = 0;
    for (; word.at < word.end && count < 4; word.at++)
        if (!is_wide(*word.at)) letters[count++] = *word.at;
    for (; count >= 2; count--)
        for (int month = 0; month < 12; month++)
            if (span_among((Span){letters, letters + count}, MONTHS[month])) {
                *cell = rest;
                return month + 1;
            }
    return 0;
}

static int full_year(int year) { return year >= 100 ? year : year + (year < CENTURY_PIVOT ? 2000 : 1900); }

static bool date_exists(Date date) {
    return date.year >= FIRST_YEAR && date.year <= LAST_YEAR && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= days_in_month(date.year, date.month);
}

static bool set_date(Stamp *stamp, int64_t year, int64_t month, int64_t day) {
    if (year > LAST_YEAR || month > 12 || day > 31) return false;
    Date date = {(int)year, (int)month, (int)day};
    if (!date_exists(date)) return false;
    stamp->local = days_from_date(date) * SECONDS_A_DAY;
    return true;
}

static Date in_order(const int fields[3], unsigned order) {
    if (order == ORDER_YMD) return (Date){full_year(fields[0]), fields[1], fields[2]};
    return (Date){full_year(fields[2]), fields[order == ORDER_DMY], fields[order == ORDER_MDY]};
}

// The first two fields are under 100.
static bool set_open_date(Stamp *stamp, int64_t first, int64_t second, int64_t third) {
    int fields[3] = {(int)first, (int)second, (int)third};
    for (unsigned order = ORDER_DMY; order <= ORDER_YMD; order *= 2)
        if (date_exists(in_order(fields, order))) stamp->orders |= order;
    stamp->local = ((third * 100 + second) * 100 + first) * CLOCK_CODES;
    return stamp->orders;
}

void stamp_fields(int64_t code, int fields[3]) {
    code /= CLOCK_CODES;
    fields[0] = (int)(code % 100);
    fields[1] = (int)(code / 100 % 100);
    fields[2] = (int)(code / 10000);
}

int64_t stamp_in_order(int64_t code, unsigned order) {
    int fields[3];
    stamp_fields(code, fields);
    return days_from_date(in_order(fields, order)) * SECONDS_A_DAY + code % CLOCK_CODES;
}

static bool set_compact_date(Stamp *stamp, int64_t value, int count) {
    if (count == 6) return set_open_date(stamp, value / 10000, value / 100 % 100, value % 100);
    if (set_date(stamp, value / 10000, value / 100 % 100, value % 100)) return true;
    return value % 10000 >= FIRST_YEAR && set_open_date(stamp, value / 1000000, value / 10000 % 100, value % 10000);
}

static bool is_year(Digits digits) { return digits.count == 4 ? digits.value >= FIRST_YEAR : digits.count == 2; }

static void take_ordinal(Span *cell) {
    Span rest = *cell;
    if (span_among(take_word(&rest), "st nd rd th")) *cell = rest;
}

// Jan 2, 2024 or January 2024, with or without a weekday before it.
static bool take_month_first(Span *cell, Stamp *stamp) {
    int month = take_month(cell);
    take_punctuation(cell);
    Digits day = take_digits(cell);
    if (day.count == 4) return set_date(stamp, day.value, month, 1);
    take_ordinal(cell);
    take_punctuation(cell);
    Digits year = take_digits(cell);
    if (peek(*cell, 0) == ':') { // Tue Jan 2 09:30:00 2024
        Span last = {cell->end - least(span_length(*cell), 5), cell->end};
        cell->at -= year.count;
        cell->end = last.at;
        if (!span_take(&last, " ")) return false;
        year = take_digits(&last);
        if (year.count != 4) return false;
    }
    return is_year(year) && set_date(stamp, full_year((int)year.value), month, day.value);
}

static void take_weekday(Span *cell) {
    Span rest = *cell, word = take_word(&rest);
    if (span_length(word) < 3 || !span_among((Span){word.at, word.at + 3}, "mon tue wed thu fri sat sun")) return;
    take_punctuation(&rest);
    *cell = rest;
}

static bool take_date(Span *cell, Stamp *stamp) {
    if (is_letter(peek(*cell, 0))) take_weekday(cell);
    if (is_letter(peek(*cell, 0))) return take_month_first(cell, stamp);
    Digits first = take_digits(cell);
    if (first.count == 8 || first.count == 6) return set_compact_date(stamp, first.value, first.count);
    if (first.count != 1 && first.count != 2 && first.count != 4) return false;
    if (is_letter(peek(*cell, 0))) take_ordinal(cell);
    char between = peek(*cell, 0);
    take_punctuation(cell);
    int named = is_letter(peek(*cell, 0)) ? take_month(cell) : 0;
    Digits second = named ? (Digits){named, 2} : take_digits(cell);
    if (second.count < 1 || second.count > 2) return false;
    if (first.count == 4 && span_empty(*cell) && (between == '-' || between == '/'))
        return set_date(stamp, first.value, second.value, 1);
    take_punctuation(cell);
    Digits third = take_digits(cell);
    if (first.count == 4) return third.count <= 2 && set_date(stamp, first.value, second.value, third.value);
    // In "2 Янв 24 10:00" the month is no punctuation, and the hour no year.
    if (!is_year(third) || (!named && third.count == 2 && peek(*cell, 0) == ':')) return false;
    if (named) return set_date(stamp, full_year((int)third.value), named, first.value);
    return set_open_date(stamp, first.value, second.value, third.value);
}

static bool take_offset(Span *cell, Stamp *stamp) {
    int sign = span_take(cell, "+") ? 1 : span_take(cell, "-") || span_take(cell, "−") ? -1 : 0;
    Digits hours = take_digits(cell), minutes = {0, 2};
    if (hours.count == 4) {
        minutes.value = hours.value % 100;
        hours = (Digits){hours.value / 100, 2};
    } else if (span_take(cell, ":"))
        minutes = take_digits(cell);
    if (!sign || !hours.count || hours.value > 18 || minutes.count != 2 || minutes.value > 59) return false;
    stamp->offset = (int32_t)(sign * (3600 * hours.value + 60 * minutes.value));
    // JavaScript and Java add the zone's name in brackets.
    *cell = span_trim(*cell);
    return span_empty(*cell) || *cell->at == '(' || *cell->at == '[' || span_among(*cell, "utc gmt");
}

// All that is left of the cell.
static bool read_zone(Span cell, Stamp *stamp) {
    // Only abbreviations with one meaning. CST, IST and BST have several.
    static const struct {
        const char *names;
        int hours;
    } FIXED[] = {{"z utc gmt ut", 0}, {"edt", -4},    {"est cdt", -5},      {"mdt", -6}, {"mst pdt", -7},
                 {"pst", -8},         {"cet mez", 1}, {"cest mesz eet", 2}, {"eest", 3}, {"hkt sgt", 8},
                 {"jst kst", 9},      {"aest", 10},   {"aedt", 11}};
    if (span_empty(cell)) return true;
    if (*cell.at == 'Z' && span_length(cell) == 1) {
        stamp->offset = 0;
        return true;
    }
    cell = span_trim(cell);
    Span rest = cell, name = take_word(&rest);
    if (span_empty(name)) return span_empty(cell) || take_offset(&rest, stamp);
    for (int i = 0; i < COUNT_OF(FIXED); i++) {
        if (!span_among(name, FIXED[i].names) || (FIXED[i].hours && !span_empty(rest))) continue;
        stamp->offset = 3600 * FIXED[i].hours;
        rest = span_trim(rest);
        return span_empty(rest) || take_offset(&rest, stamp);
    }
    stamp->zone = cell;
    return (span_empty(rest) && span_length(name) >= 2) || peek(rest, 0) == '/';
}

// 0 for AM, 12 for PM, and -1 for neither.
static int take_half_day(Span *cell) {
    Span rest = *cell;
    while (span_take_space(&rest)) {
    }
    char letter = lower(peek(rest, 0));
    if (letter != 'a' && letter != 'p') return -1;
    rest.at++;
    span_take(&rest, ".");
    span_take_space(&rest);
    if (lower(peek(rest, 0)) != 'm' || is_letter(peek(rest, 1))) return -1;
    rest.at++;
    span_take(&rest, ".");
    *cell = rest;
    return letter == 'p' ? 12 : 0;
}

// The same in Chinese, Japanese and Korean, where it stands before the time.
static int half_day_among(Span lead) {
    static const char *const WORDS[] = {"上午", "下午", "午前", "午後", "오전", "오후"};
    for (; span_length(lead) >= 6; lead.at++)
        for (int i = 0; i < COUNT_OF(WORDS); i++)
            if (span_take(&lead, WORDS[i])) return i % 2 * 12;
    return -1;
}

static bool add_time_of_day(Stamp *stamp, int64_t hour, int64_t minute, int64_t second, bool round_up) {
    if (hour > 24 || minute > 59 || second > 59 || (hour == 24 && minute + second)) return false;
    stamp->local += 3600 * hour + 60 * minute + second + round_up;
    stamp->clocked = true;
    return true;
}

static bool add_compact_time(Stamp *stamp, int64_t value, int digits) {
    bool round_up = digits == 9 && value % 1000 >= 500;
    stamp->fractional |= digits == 9 && value % 1000;
    value = digits == 9 ? value / 1000 : digits == 4 ? value * 100 : digits == 2 ? value * 10000 : value;
    return (digits == 2 || digits == 4 || digits == 6 || digits == 9) &&
           add_time_of_day(stamp, value / 10000, value / 100 % 100, value % 100, round_up);
}

// Fractions go to the nearest second: spreadsheets turn 09:30 into 09:29:59.999997.
static bool take_fraction(Span *cell, char mark, Stamp *stamp) {
    char c = peek(*cell, 0);
    if ((c != '.' && c != ',' && c != mark) || !is_digit(peek(*cell, 1))) return false;
    bool round_up = *++cell->at >= '5';
    for (; is_digit(peek(*cell, 0)); cell->at++) stamp->fractional |= *cell->at != '0';
    return round_up;
}

// All that is left of the cell. `digits` is as for stamp_add_clock, or 0 where none are lost. `half` is as from
// take_half_day, for what came before.
static bool read_clock(Span cell, int digits, int half, Stamp *stamp) {
    Digits hour = take_digits(&cell), minute = {0, 0}, second = {0, 0};
    char mark = peek(cell, 0);
    if (!hour.count) return false;
    if (mark == '-' && is_letter(peek(cell, 1)))
        cell.at++; // 11-PM
    else if (hour.count <= 2 && (mark == ':' || mark == '.' || mark == '-' || mark == 'h')) {
        cell.at++;
        minute = take_digits(&cell);
        if (peek(cell, 0) == mark) {
            cell.at++;
            second = take_digits(&cell);
        }
        if (!minute.count || minute.count > 2 || second.count > 2 || (mark != ':' && minute.count != 2)) return false;
    }
    bool round_up = (second.count || hour.count == 6) && take_fraction(&cell, ':', stamp);
    if (half < 0 && span_length(cell) > 1) half = take_half_day(&cell);
    if (half >= 0 && hour.value > 12 && !(half && hour.value < 24)) return false;
    if (half >= 0) hour.value = hour.value % 12 + half;
    if (minute.count || half >= 0)
        return add_time_of_day(stamp, hour.value, minute.value, second.value, round_up) && read_zone(cell, stamp);
    if ((digits && hour.count > digits) || !add_compact_time(stamp, hour.value, digits ? digits : hour.count))
        return false;
    stamp->local += round_up;
    return read_zone(cell, stamp);
}

bool stamp_add_clock(Span cell, int digits, Stamp *stamp) {
    // A spreadsheet puts its day zero before a time that it takes for a date.
    if (span_take(&cell, "1899-12-30") || span_take(&cell, "1899-12-31") || span_take(&cell, "1900-01-01"))
        cell = span_trim(cell);
    bool midnight = stamp->local % (stamp->orders ? CLOCK_CODES : SECONDS_A_DAY) == 0;
    Span lead = {cell.at, cell.at};
    while (is_wide(peek(cell, 0)) || peek(cell, 0) == ' ') lead.end = ++cell.at;
    int half = half_day_among(lead);
    return midnight && (half >= 0 || span_empty(lead)) && read_clock(cell, digits, half, stamp);
}

static int64_t ten_to(int power) {
    int64_t result = 1;
    while (power-- > 0) result *= 10;
    return result;
}

static bool read_compact(Digits digits, Stamp *stamp) {
    if (digits.count == 6 || digits.count == 8) return set_compact_date(stamp, digits.value, digits.count);
    if (digits.count < 10 || digits.count > 17) return false;
    int64_t unit = ten_to(digits.count - 8);
    int64_t date = digits.value / unit;
    return date >= 19000101 && set_date(stamp, date / 10000, date / 100 % 100, date % 100) &&
           add_compact_time(stamp, digits.value % unit, digits.count - 8);
}

static bool read_short_compact(Digits digits, Stamp *stamp) {
    if (digits.count != 10 && digits.count != 12) return false;
    int64_t unit = ten_to(digits.count - 2);
    int64_t year = full_year((int)(digits.value / unit));
    return read_compact((Digits){year * unit + digits.value % unit, digits.count + 2}, stamp);
}

// A date of eight digits in any order, which may have lost a leading zero, and then two to eight of a time.
static bool read_long_compact(Digits digits, Stamp *stamp) {
    int clock = digits.count + digits.count % 2 - 8;
    if (clock < 2 || clock > 8) return false;
    int64_t unit = ten_to(clock);
    int64_t date = digits.value / unit, time = digits.value % unit;
    bool modern = date % 10000 >= 1900 || date >= 19000101;
    return modern && set_compact_date(stamp, date, 8) &&
           (clock == 8 ? add_compact_time(stamp, 10 * time, 9) : add_compact_time(stamp, time, clock));
}

// Spreadsheets show a long number as 1.6E+12, and save it so. Digits that stop short of the second are believed
// only where they give a whole minute.
static bool keeps_its_digits(Span cell, int64_t time) {
    int digits = 0;
    for (; cell.at < cell.end && lower(*cell.at) != 'e'; cell.at++) digits += is_digit(*cell.at);
    return span_empty(cell) || digits >= 10 || time % 60 == 0;
}

static bool read_epoch(Span cell, double value, Stamp *stamp) {
    double unit = 1;
    while (unit < 1e9 && fabs(value) >= unit * (double)EPOCH_LIMIT) unit *= 1000;
    if (fabs(value) >= unit * (double)EPOCH_LIMIT) return false;
    stamp->local = (int64_t)floor(value / unit + 0.5);
    stamp->fractional = fabs(value / unit - (double)stamp->local) > 1e-6;
    stamp->offset = 0;
    stamp->clocked = true;
    return keeps_its_digits(cell, stamp->local);
}

// Only for times from 1970 on. Windows counts in UTC, and .NET by whatever clock its user chose.
static bool read_ticks(Span cell, double value, Stamp *stamp) {
    const int64_t from_year_1 = INT64_C(62135596800), from_1601 = INT64_C(11644473600); // seconds to 1970
    if (!(value > 0 && value < 1e18)) return false;
    int64_t seconds = (int64_t)floor(value / 1e7 + 0.5);
    bool windows = seconds < from_year_1;
    stamp->local = seconds - (windows ? from_1601 : from_year_1);
    stamp->offset = windows ? 0 : NO_OFFSET;
    stamp->clocked = stamp->local % SECONDS_A_DAY != 0;
    return stamp->local >= 0 && stamp->local < EPOCH_LIMIT && keeps_its_digits(cell, stamp->local);
}

// A serial's last digit may be worth more than a second. A whole minute within its reach is what was meant.
static bool read_serial(Span cell, double value, Stamp *stamp) {
    if (value < 10000 || value >= 100000) return false;
    double seconds = (value - SERIAL_OF_1970) * SECONDS_A_DAY, minute = 60 * floor(seconds / 60 + 0.5);
    double reach = SECONDS_A_DAY / 2.0;
    for (int i = 6; i < span_length(cell); i++) reach /= 10;
    stamp->local = (int64_t)(fabs(seconds - minute) <= reach ? minute : floor(seconds + 0.5));
    stamp->clocked = value != floor(value);
    return true;
}

// Digits, with nothing but a sign, a decimal mark, thousands marks or an exponent.
static bool bare_number(Span cell, double *value) {
    if (span_empty(cell) || !is_digit(cell.end[-1]) || !(is_digit(*cell.at) || *cell.at == '-')) return false;
    return number_parse(cell, '.', value) || number_parse(cell, ',', value);
}

// Spares most dates the trial as a number, by what follows their first digits.
static bool may_be_number(Digits first, Span rest) {
    char mark = lower(peek(rest, 0));
    if (!first.count || !mark || mark == 'e') return true;
    bool decimal = mark == '.' || mark == ',';
    if (!decimal && first.count > 3) return false;
    if (!span_take_space(&rest)) rest.at++;
    if (take_digits(&rest).count == 3 && first.count <= 3) return true;
    return decimal && (span_empty(rest) || lower(*rest.at) == 'e');
}

static bool read_text(Span cell, Stamp *stamp) {
    if (!take_date(&cell, stamp)) return false;
    bool joined = peek(cell, 0) == 'T' || peek(cell, 0) == 'D'; // the second is kdb+'s
    if (joined && is_digit(peek(cell, 1))) return read_clock((Span){cell.at + 1, cell.end}, 0, -1, stamp);
    Span rest = cell;
    if (peek(rest, 0) == ':' || peek(rest, 0) == ';') rest.at++;
    take_punctuation(&rest);
    if (span_take(&rest, "at ") || is_digit(peek(rest, 0)))
        return read_clock(rest, 0, half_day_among((Span){cell.at, rest.at}), stamp);
    return span_empty(rest) || read_zone(cell, stamp);
}

bool stamp_parse(Span cell, StampNumbers numbers, Stamp *stamp) {
    *stamp = (Stamp){.offset = NO_OFFSET};
    Span rest = cell;
    Digits digits = take_digits(&rest);
    double value = (double)digits.value;
    bool whole = digits.count && digits.count <= 18 && span_empty(rest);
    if (!whole && (!may_be_number(digits, rest) || !bare_number(cell, &value))) return read_text(cell, stamp);
    if (numbers == NUMBERS_AS_EPOCHS) return read_epoch(cell, value, stamp);
    if (numbers == NUMBERS_AS_TICKS) return read_ticks(cell, value, stamp);
    if (numbers == NUMBERS_AS_SERIALS) return read_serial(cell, value, stamp);
    if (numbers == NUMBERS_AS_SHORT_DATES) return whole && read_short_compact(digits, stamp);
    if (numbers == NUMBERS_AS_LONG_DATES) return whole && read_long_compact(digits, stamp);
    if (whole) return read_compact(digits, stamp);
    // 20240102.0 has been through a column of floats, and 20,240,102 through a spreadsheet.
    return value >= 1e7 && value < 1e8 && value == floor(value) && set_compact_date(stamp, (int64_t)value, 8);
}

bool stamp_guess(Span cell, Stamp *stamp) {
    double value = 0;
    return stamp_parse(cell, NUMBERS_AS_DATES, stamp) ||
           (bare_number(cell, &value) && fabs(value) >= 1e8 && stamp_parse(cell, NUMBERS_AS_EPOCHS, stamp));
}
