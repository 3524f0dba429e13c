// What the header and the first rows tell of the times: their zone, and which end of a bar they mark.
#include "env/bars/detect/columns.h"

static bool sample_stamp(const Sample *sample, const ColumnLayout *layout, int row, Stamp *stamp) {
    if (!stamp_parse(sample_cell(sample, row, layout->column[ROLE_TIME]), layout->numbers, stamp)) return false;
    if (layout->clock != NO_COLUMN)
        stamp_add_clock(sample_cell(sample, row, layout->clock), layout->clock_digits, stamp);
    return true;
}

static bool holds(Span cell, const char *text) {
    for (; cell.at < cell.end; cell.at++)
        if (span_take(&cell, text)) return true;
    return false;
}

// 14:30:59.999 is the last instant of a bar, where a spreadsheet's 14:30:59.999997 is a rounded 14:31.
static bool is_last_instant(const Sample *sample, const ColumnLayout *layout, int row) {
    Stamp stamp;
    if (!sample_stamp(sample, layout, row, &stamp) || !stamp.clocked) return false;
    Span cell = sample_cell(sample, row, layout->clock == NO_COLUMN ? layout->column[ROLE_TIME] : layout->clock);
    int64_t second =
        floor_modulo(stamp.orders ? stamp_in_order(stamp.local, stamp.orders & -stamp.orders) : stamp.local, 60);
    if (!stamp.fractional) return second == 59 && sample->rows >= 3;
    if (second) return false;
    if (layout->numbers == NUMBERS_AS_EPOCHS && span_take_last(&cell, "999")) return true;
    bool rounded = false;
    for (char text[] = "9991"; text[3] < '9'; text[3]++) rounded |= holds(cell, text);
    return holds(cell, "59.999") && (!rounded || sample->rows >= 8);
}

void layout_find_ends(const Sample *sample, const ReadOptions *options, const Header *header, ColumnLayout *layout) {
    layout->ends = options->stamp == STAMP_END;
    if (options->stamp != STAMP_AUTO) return;
    int row = 0, named = layout->clock == NO_COLUMN ? layout->column[ROLE_TIME] : layout->clock;
    while (row < sample->rows && is_last_instant(sample, layout, row)) row++;
    layout->ends = row == sample->rows || (named < header->count && name_tells_end(header->names[named]));
}

typedef enum { ZONE_UNTOLD, ZONE_TOLD, ZONE_LOCAL, ZONE_AMBIGUOUS } ZoneTelling;

// A header stands over a whole file, so an abbreviation in it means the region's clocks, summer and winter.
static const struct {
    const char *words, *zone;
} REGIONS[] = {{"et est edt eastern ny nyc", "America/New_York"},
               {"ct cdt central chicago", "America/Chicago"},
               {"mst mdt mountain", "America/Denver"},
               {"pt pst pdt pacific", "America/Los_Angeles"},
               {"london", "Europe/London"},
               {"cet cest mez mesz", "Europe/Berlin"},
               {"eet eest", "Europe/Athens"},
               {"msk", "Europe/Moscow"},
               {"jst", "Asia/Tokyo"},
               {"kst", "Asia/Seoul"},
               {"hkt", "Asia/Hong_Kong"},
               {"sgt", "Asia/Singapore"},
               {"aest aedt", "Australia/Sydney"}};

static Span run_of(Span text, const char *others) {
    Span run = {text.at, text.at};
    while (run.end < text.end && (is_letter(*run.end) || (*run.end && strchr(others, *run.end)))) run.end++;
    return run;
}

static ZoneTelling zone_in(Span text, Shown *zone) {
    ZoneTelling telling = ZONE_UNTOLD;
    for (; text.at < text.end; text.at++) {
        Span word = run_of(text, ""), rest = {word.end, text.end};
        if (span_empty(word)) continue;
        bool shifted = span_length(rest) >= 2 && (*rest.at == '+' || *rest.at == '-') && is_digit(rest.at[1]);
        bool placed = span_take(&rest, "/") && span_among(word, "us america europe asia australia africa pacific");
        if (placed || (shifted && span_among(word, "utc gmt"))) {
            *zone = shown(run_of(text, placed ? "/_-" : "+-:0123456789"));
            return ZONE_TOLD;
        }
        if (span_among(word, "european america europe asia australia cst ist bst")) return ZONE_AMBIGUOUS;
        for (int i = 0; i < COUNT_OF(REGIONS) && telling != ZONE_TOLD; i++) {
            // "Date et heure" is French.
            if (!span_among(word, REGIONS[i].words) ||
                (span_among(word, "et") && *word.at == 'e' && span_take(&rest, " ")))
                continue;
            *zone = shown(span_of(REGIONS[i].zone));
            telling = ZONE_TOLD;
        }
        if (telling == ZONE_UNTOLD && span_among(word, "local")) telling = ZONE_LOCAL;
        text.at = word.end - 1;
    }
    return telling;
}

// Of a column that names each row's zone.
static ZoneTelling zone_of_cells(const Sample *sample, int column, Shown *zone) {
    Span first = sample_cell(sample, 0, column);
    if (span_among(first, "utc gmt z etc/utc")) return ZONE_UNTOLD;
    ZoneTelling telling = zone_in(first, zone);
    for (int row = 1; row < sample->rows && telling == ZONE_TOLD; row++) {
        Shown other = {""};
        zone_in(sample_cell(sample, row, column), &other);
        if (strcmp(other.text, zone->text) != 0) return ZONE_AMBIGUOUS;
    }
    return telling == ZONE_UNTOLD ? ZONE_LOCAL : telling;
}

int layout_find_zone(const Sample *sample, const ReadOptions *options, const Header *header, ColumnLayout *layout,
                     Mends *mends, BarPlace place, Error *error) {
    Stamp stamp;
    if (given(options->timezone) && !span_among(span_of(options->timezone), "utc")) return STATUS_OK;
    if (!sample_stamp(sample, layout, 0, &stamp) || stamp.offset != NO_OFFSET || stamp.zone.at) return STATUS_OK;
    for (int i = 0; i < header->count && i < sample->width; i++) {
        Shown zone, name = shown(header->names[i]);
        ZoneTelling telling = name_is_zone(header->names[i])                         ? zone_of_cells(sample, i, &zone)
                              : i == layout->column[ROLE_TIME] || i == layout->clock ? zone_in(header->names[i], &zone)
                                                                                     : ZONE_UNTOLD;
        if (telling == ZONE_UNTOLD) continue;
        if (telling == ZONE_LOCAL || (telling == ZONE_AMBIGUOUS && !stamp.clocked)) {
            mends_describe(mends, MEND_ZONE, place, "'%s'", name.text);
        } else if (telling == ZONE_AMBIGUOUS) {
            return REFUSE(error, "the column '%s' does not tell one time zone: name it in data.timezone", name.text);
        } else {
            layout->zone = zone;
            mends_describe(mends, MEND_HEADER_ZONE, place, "'%s' as %s", name.text, zone.text);
        }
        break;
    }
    return STATUS_OK;
}
