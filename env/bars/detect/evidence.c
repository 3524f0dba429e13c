// What the sample's cells tell of a layout: the time's columns, and prices that have no names.
#include "env/bars/csv/number.h"
#include "env/bars/detect/columns.h"

bool column_has_values(const Sample *sample, int column) {
    for (int row = 0; row < sample->rows; row++)
        if (fabs(sample_number(sample, row, column)) > 0) return true;
    return false;
}

// A few bad rows are for the reader to refuse by their line. They do not change what a column is.
static bool nearly_all(const Sample *sample, int count) {
    return count > 0 && count >= sample->rows - (sample->rows + 6) / 8;
}

typedef struct {
    StampNumbers numbers;
    bool clocked, placed, varies; // some cell has a time of day other than midnight; an offset; another value
    int read, off_minute;         // rows, and those of them that have seconds, or differ from the last by less than one
} Times;

static Times read_times(const Sample *sample, int column, StampNumbers numbers) {
    Times times = {.numbers = numbers};
    double largest = 0;
    int64_t before = INT64_MIN;
    for (int row = 0; row < sample->rows && row - times.read <= sample->rows / 4 + 1; row++) {
        Span cell = sample_cell(sample, row, column);
        Stamp stamp;
        if (!stamp_parse(cell, numbers, &stamp)) continue;
        times.read++;
        times.placed |= stamp.offset != NO_OFFSET;
        times.varies |= !span_same(cell, sample_cell(sample, 0, column));
        times.off_minute +=
            stamp.local % 60 != 0 || (stamp.local == before && !span_same(cell, sample_cell(sample, row - 1, column)));
        before = stamp.local;
        largest = max_of(largest, fabs((double)stamp.local));
        times.clocked |= !stamp_add_clock(span_of("0:00"), 0, &stamp);
    }
    // Numbers that all fall in the first three years of 1970 are a row count, not seconds.
    if (numbers == NUMBERS_AS_EPOCHS && largest < 1e8) times.read = 0;
    return times;
}

// False where the column holds no times.
static bool find_times(const Sample *sample, int column, bool serials, Times *best) {
    *best = read_times(sample, column, NUMBERS_AS_DATES);
    for (int numbers = NUMBERS_AS_EPOCHS; numbers <= (serials ? NUMBERS_AS_SERIALS : NUMBERS_AS_EPOCHS); numbers++) {
        if (nearly_all(sample, best->read) && sample->rows > 8) break;
        Times times = read_times(sample, column, (StampNumbers)numbers);
        if (times.read > best->read) *best = times;
    }
    // Bars start on whole minutes, as a rule. Epochs that do not may be something else.
    const bool doubt[] = {[NUMBERS_AS_SHORT_DATES] = best->off_minute && sample->rows > 8,
                          [NUMBERS_AS_LONG_DATES] = best->off_minute && sample->rows > 2,
                          [NUMBERS_AS_TICKS] = 2 * best->off_minute > best->read};
    for (int numbers = NUMBERS_AS_SHORT_DATES; numbers <= NUMBERS_AS_TICKS; numbers++) {
        if (best->numbers != NUMBERS_AS_EPOCHS || !doubt[numbers]) continue;
        Times times = read_times(sample, column, (StampNumbers)numbers);
        if (times.read >= best->read) *best = times;
    }
    if (!nearly_all(sample, best->read)) *best = read_times(sample, column, NUMBERS_AS_LONG_DATES);
    return nearly_all(sample, best->read);
}

// The `digits` under which the column holds times of day, or 0.
static int clock_digits(const Sample *sample, int column) {
    int longest = 0, read = 0;
    for (int row = 0; row < sample->rows; row++) {
        Span cell = sample_cell(sample, row, column);
        int length = 0;
        while (length < span_length(cell) && is_digit(cell.at[length])) length++;
        longest = (int)most(longest, length);
    }
    int digits = longest <= 2 ? 2 : longest <= 4 ? 4 : longest <= 6 ? 6 : 9;
    for (int row = 0; row < sample->rows; row++) {
        Stamp stamp = {0};
        read += stamp_add_clock(sample_cell(sample, row, column), digits, &stamp);
    }
    return nearly_all(sample, read) ? digits : 0;
}

// A column of times of day for the dates in `date`, by its name's rank, the later of two alike.
static int find_clock(const Sample *sample, const int *rank, int date) {
    int best = NO_COLUMN;
    for (int i = 0; i < sample->width; i++) {
        Span cell = sample_cell(sample, 0, i);
        bool evident = i == date + 1 && memchr(cell.at, ':', (size_t)span_length(cell));
        if (i == date || (rank[i] >= RANK_FALLBACK && !evident) || (best != NO_COLUMN && rank[i] >= rank[best]))
            continue;
        // A small number under a name such as "day" or "time_step" may be anything.
        bool hour = rank[i] == RANK_EXACT || (rank[i] == RANK_SYNONYM && i == date + 1);
        int digits = clock_digits(sample, i);
        if (digits && (!cell_is_number(cell) || digits > 2 || hour)) best = i;
    }
    return best;
}

bool layout_find_time(const Sample *sample, const int *rank, ColumnLayout *layout) {
    int best = -1, tried = 0;
    for (int i = 0; i < sample->width && tried < 16; i++) {
        if (rank[i] == RANKS) continue;
        tried++;
        Times times;
        if (!find_times(sample, i, rank[i] <= RANK_MID, &times)) continue;
        int clock = times.clocked ? NO_COLUMN : find_clock(sample, rank, i);
        bool timed = times.clocked || clock != NO_COLUMN, moves = times.varies || clock != NO_COLUMN;
        // The bar's own time comes before its end's; then what says most; then the better name.
        int score =
            (((moves * 2 + (rank[i] < RANK_FALLBACK)) * 2 + timed) * 2 + times.placed) * RANKS + RANKS - 1 - rank[i];
        if (score <= best) continue;
        best = score;
        layout->column[ROLE_TIME] = i;
        layout->numbers = times.numbers;
        layout->clock = clock;
        layout->clock_digits = clock == NO_COLUMN ? 0 : clock_digits(sample, clock);
    }
    return best >= 0;
}

bool layout_find_split_date(const Sample *sample, const Span *names, int count, const int *rank, ColumnLayout *layout) {
    int *column = layout->column, day = 0;
    while (day < count && !span_among(names[day], "day")) day++;
    if (day == count || column[ROLE_YEAR] == NO_COLUMN || column[ROLE_MONTH] == NO_COLUMN) return false;
    layout->split_date = true;
    layout->numbers = NUMBERS_AS_DATES;
    column[ROLE_TIME] = day;
    layout->clock = find_clock(sample, rank, (int)most(day, most(column[ROLE_YEAR], column[ROLE_MONTH])));
    layout->clock_digits = layout->clock == NO_COLUMN ? 0 : clock_digits(sample, layout->clock);
    return true;
}

// Whether the column's cells could all be YYYYMM.
static bool may_hold_months(const Sample *sample, int column) {
    int count = 0;
    for (int row = 0; row < sample->rows; row++) {
        double value = sample_number(sample, row, column), month = value - 100 * floor(value / 100);
        count += value > 190000 && value < 210000 && month >= 1 && month <= 12;
    }
    return count == sample->rows;
}

int layout_check_times(const Sample *sample, const ReadOptions *options, const ColumnLayout *layout, Error *error) {
    int column = layout->column[ROLE_TIME];
    Span first = sample_cell(sample, 0, column);
    if (layout->clock == NO_COLUMN && options->date_order == DATE_ORDER_AUTO && may_hold_months(sample, column))
        return REFUSE(error,
                      "every date could be a year and a month alone, as '%s' could: write months as 2001-12, or, if "
                      "they are days with years of two digits, set data.date_order",
                      shown(first).text);
    if (layout->numbers == NUMBERS_AS_EPOCHS && sample->rows <= 8 &&
        read_times(sample, column, NUMBERS_AS_TICKS).read == sample->rows)
        return REFUSE(error,
                      "'%s' may be nanoseconds since 1970 or the ticks of .NET or Windows, and too few rows tell "
                      "which: pass a longer file through 'trainer bars' first",
                      shown(first).text);
    return STATUS_OK;
}

void layout_find_time_parts(const Sample *sample, const Span *names, int count, ColumnLayout *layout) {
    static const char *const NAMES[] = {"minute minutes min mm", "second seconds sec ss"};
    int next = (layout->clock == NO_COLUMN ? layout->column[ROLE_TIME] : layout->clock) + 1;
    for (int part = PART_MINUTE; part <= PART_SECOND && layout->clock_digits == 2; part++)
        if (next < count && next != layout->column[ROLE_LOW] && span_among(names[next], NAMES[part]))
            layout->part[part] = next++;
    if (next < sample->width && span_among(sample_cell(sample, 0, next), "am pm a.m. p.m."))
        layout->part[PART_HALF_DAY] = next;
    if (layout->column[ROLE_SYMBOL] == layout->part[PART_HALF_DAY]) layout->column[ROLE_SYMBOL] = NO_COLUMN;
}

static bool holds_numbers(const Sample *sample, int column) {
    int count = 0;
    for (int row = 0; row < sample->rows; row++) count += cell_is_number(sample_cell(sample, row, column));
    return nearly_all(sample, count);
}

// In how many rows the four columns from `first` are an open, a high, a low and a close; -1 where they are no numbers.
static int rows_that_fit(const Sample *sample, int first) {
    int count = 0;
    for (int i = 0; i < PRICES; i++)
        if (!holds_numbers(sample, first + i)) return -1;
    for (int row = 0; row < sample->rows; row++) {
        double price[PRICES];
        for (int i = 0; i < PRICES; i++) price[i] = sample_number(sample, row, first + i);
        count += price[ROLE_HIGH] >= max_of(price[ROLE_OPEN], price[ROLE_CLOSE]) &&
                 price[ROLE_HIGH] < 100 * price[ROLE_LOW] &&
                 price[ROLE_LOW] <= min_of(price[ROLE_OPEN], price[ROLE_CLOSE]);
    }
    return count;
}

bool column_is_clock_before_prices(const Sample *sample, int column) {
    Span cell = sample_cell(sample, 0, column);
    if (!clock_digits(sample, column)) return false;
    if (memchr(cell.at, ':', (size_t)span_length(cell))) return true;
    return !nearly_all(sample, rows_that_fit(sample, column)) && nearly_all(sample, rows_that_fit(sample, column + 1));
}

// An adjusted close or an average price moves in step with the close, which no volume does.
static bool follows_close(const Sample *sample, int column, int close) {
    int count = 0, moves = 0;
    for (int row = 1; row < sample->rows; row++) {
        double step = sample_number(sample, row, column) / sample_number(sample, row - 1, column);
        double close_step = sample_number(sample, row, close) / sample_number(sample, row - 1, close);
        moves += step != 1;
        count += step != 1 && fabs(step / close_step - 1) < 0.01;
    }
    return moves >= 3 && count >= moves - moves / 10;
}

static bool lies_in_range(const Sample *sample, int column, int first) {
    int count = 0;
    for (int row = 0; row < sample->rows; row++) {
        double value = sample_number(sample, row, column);
        count += value >= sample_number(sample, row, first + ROLE_LOW) &&
                 value <= sample_number(sample, row, first + ROLE_HIGH);
    }
    return sample->rows >= 3 && nearly_all(sample, count);
}

// Percentages, or numbers of both signs.
static bool holds_changes(const Sample *sample, int column) {
    int falls = 0, rises = 0;
    for (int row = 0; row < sample->rows; row++) {
        Span cell = sample_cell(sample, row, column);
        double value = sample_number(sample, row, column);
        if (span_take_last(&cell, "%")) return true;
        falls += value < 0;
        rises += value > 0;
    }
    return falls > rises / 8 && rises > falls / 8;
}

static int find_unnamed_symbol(const Sample *sample, const ColumnLayout *layout) {
    for (int i = 0; i < sample->width; i++) {
        Span cell = sample_cell(sample, 0, i);
        Stamp stamp;
        if (i != layout->clock && !cell_is_missing(cell) && is_letter(*cell.at) && !stamp_guess(cell, &stamp) &&
            !span_among(
                cell,
                "true false mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday"))
            return i;
    }
    return NO_COLUMN;
}

int layout_by_order(const Sample *sample, ColumnLayout *layout, Error *error) {
    enum { MOST_LEADING = 6 }; // columns before the time, and between it and the prices
    Times times;
    int time = 0;
    while (time < MOST_LEADING && !find_times(sample, time, false, &times)) time++;
    if (time == MOST_LEADING && find_times(sample, 0, true, &times)) time = 0;
    int first = NO_COLUMN, best = -1;
    for (int i = time + 1; time < MOST_LEADING && i <= time + MOST_LEADING; i++) {
        int fit = rows_that_fit(sample, i);
        if (fit >= 0 && (first == NO_COLUMN || (nearly_all(sample, fit) && !nearly_all(sample, best)))) {
            first = i;
            best = fit;
        }
        // Only a time of day or a second time may be passed over, if it is a number.
        Times other;
        if (holds_numbers(sample, i) && !(i == time + 1 && clock_digits(sample, i)) &&
            !find_times(sample, i, false, &other))
            break;
    }
    if (first == NO_COLUMN)
        return REFUSE(error, "no header names the columns, and no time is followed by open, high, low and close: give "
                             "them in order in data.columns");

    layout->by_order = true;
    layout->column[ROLE_TIME] = time;
    layout->numbers = times.numbers;
    layout->clock_digits = first > time + 1 && !times.clocked ? clock_digits(sample, time + 1) : 0;
    layout->clock = layout->clock_digits ? time + 1 : NO_COLUMN;
    for (int role = 0; role < PRICES; role++) layout->column[role] = first + role;
    layout->column[ROLE_SYMBOL] = find_unnamed_symbol(sample, layout);
    int next = first + PRICES;
    if (layout->column[ROLE_VOLUME] != NO_COLUMN || !(holds_numbers(sample, next) || column_has_values(sample, next)))
        return STATUS_OK;
    if (follows_close(sample, next, next - 1) || lies_in_range(sample, next, first) || holds_changes(sample, next))
        return REFUSE(error,
                      "no name tells the columns, and column %d is a price or a change where the volume would be: give "
                      "them in order "
                      "in data.columns, as in time,open,high,low,close,adj_close,volume",
                      next + 1);
    layout->column[ROLE_VOLUME] = next;
    return STATUS_OK;
}
