#include "trainer/live/journal/journal.h"

#include <errno.h>

static const char HEADER[] =
    "time,symbol,action,units,forced,held,price,weight,held_weight,value,equity,capital,paper_equity,outside\n";
// Standard deviations of the training range. No distribution has more than a sixteenth of its values further out.
static const double USUAL_DEVIATIONS = 4;
static const float FEATURE_BOUND = 8;

// Sets `*size` to -1 where there is no file.
static int read_end(const char *path, int64_t *size, int *last, Error *error) {
    *size = -1;
    if (system_path_kind(path) == PATH_MISSING) return STATUS_OK;
    FILE *file = fopen(path, "rb");
    if (!file) return REFUSE(error, "cannot read %s: %s", path, strerror(errno));
    *last = fseeko(file, -1, SEEK_END) ? '\n' : fgetc(file);
    *size = ftello(file);
    fclose(file);
    return STATUS_OK;
}

static int set_aside(const char *path, const char *state, Listener listener, Error *error) {
    char other[PATH_BYTES + 32];
    int number = 0;
    do snprintf(other, sizeof other, "%s.journal-%d.csv", state, ++number);
    while (system_path_kind(other) != PATH_MISSING);
    if (rename(path, other)) return FAIL(error, "cannot rename %s: %s", path, strerror(errno));
    tell(listener, TOLD_NOTE, "the journal of an earlier account is now %s", other);
    return STATUS_OK;
}

int journal_open(char path[PATH_BYTES], const char *state, bool restored, Unwritten *unwritten, Listener listener,
                 Error *error) {
    int64_t size = 0;
    int last = '\n';
    if (snprintf(path, PATH_BYTES, "%s" JOURNAL_ENDING, state) >= PATH_BYTES)
        return REFUSE(error, "--state: the path is too long");
    if (!restored && system_path_kind(path) != PATH_MISSING) TRY(set_aside(path, state, listener, error));
    TRY(read_end(path, &size, &last, error));
    int64_t done = most(size, 0) - unwritten->at, length = (int64_t)unwritten->rows.length;
    if (done >= 0 && done < length) {
        memmove(unwritten->rows.data, unwritten->rows.data + done, (size_t)(length - done) + 1);
        unwritten->rows.length -= (size_t)done;
    } else {
        if (done != length)
            tell(listener, TOLD_NOTE, "%s is not as this state left it, and goes on from its present end", path);
        unwritten->rows.length = 0;
        if (last != '\n') text_add(&unwritten->rows, "\n");
    }
    unwritten->at = most(size, 0);
    return journal_write(path, unwritten, error);
}

static void add_outside(Text *names, const Paper *paper, const Track *track) {
    const Scaling *scaling = &paper->policy->scaling;
    bool bounded = false;
    for (int i = 0; i < paper->builtin_inputs; i++) bounded |= fabsf(track->row.features[i]) >= FEATURE_BOUND;
    if (bounded) text_add(names, "built-in features");
    for (int column = 0; column < paper->user; column++) {
        char name[128];
        if (fabs(track->row.raw[column] - scaling->mean[column]) > USUAL_DEVIATIONS * scaling->deviation[column])
            text_printf(names, "%s%s", names->length ? ";" : "",
                        names_at(paper->policy->settings.data.features, column, name, sizeof name));
    }
}

static void begin_row(Unwritten *unwritten, int64_t time) {
    char text[TIME_TEXT];
    if (!unwritten->at && !unwritten->rows.length) text_add(&unwritten->rows, HEADER);
    text_printf(&unwritten->rows, "%s,", time_format(time, text));
}

void journal_add_answer(Unwritten *unwritten, const Paper *paper, int index) {
    const Track *track = paper->tracks[index];
    const Holding *holding = &paper->portfolio.holdings[index];
    const Answer *answer = &track->answer;
    double price = holding->latest.close, held = holding->account.units;
    double unit = answer->equity > 0 ? price * holding->rules.multiplier / answer->equity : 0;
    const double numbers[] = {held,
                              price,
                              answer->units * unit,
                              held * unit,
                              answer->values[ACTION_LONG],
                              answer->equity,
                              paper->capital,
                              answer->equity * exact_exp(-paper->drift)};
    Text *rows = &unwritten->rows, names = {0};
    begin_row(unwritten, answer->time);
    text_csv_cell(rows, track->symbol);
    text_printf(rows, ",%s,%s,%s,", action_name(answer->action), number_text(answer->units).text,
                answer_reason_name(answer->reason));
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        text_csv_number(rows, numbers[i]);
        text_add(rows, ",");
    }
    if (!isnan(answer->agreement) && track->row.quote.time == answer->time) add_outside(&names, paper, track);
    if (names.length) text_csv_cell(rows, names.data);
    text_add(rows, "\n");
    text_free(&names);
}

void journal_add_taking_back(Unwritten *unwritten, int64_t clock) {
    begin_row(unwritten, most(clock, 0));
    text_add(&unwritten->rows, ",,," TAKEN_BACK ",,,,,,,,,\n");
}

int journal_write(const char *path, Unwritten *unwritten, Error *error) {
    Text *rows = &unwritten->rows;
    TRY(text_check(rows, error));
    if (!rows->length) return STATUS_OK;
    TRY(unwritten->at ? system_append_file(path, rows->data, rows->length, error)
                      : system_replace_file(path, rows->data, rows->length, error));
    unwritten->at += (int64_t)rows->length;
    rows->length = 0;
    return STATUS_OK;
}
