// Which files in a folder the program wrote. A name proves nothing: users have a trades.csv and a best.h5 too.
//
// A signed file names the program near its start. A table opens with a header of the program's, counts only in a folder
// that the program has worked in, and must still have the fingerprint that a summary beside it gives. config.ini has
// the program's heading and no other comment; its values may have been edited, since that is one way to give settings.
#include "trainer/run/folder/folder.h"
#include "trainer/settings/keys.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

typedef enum { PROOF_SIGNED, PROOF_TABLE, PROOF_WORDS, PROOF_SETTINGS } Proof;

typedef struct {
    const char *name;
    unsigned kinds; // FolderKind
    Proof proof;
    const char *mark; // a table's start, or else what stands near the start
    bool of_baskets;  // nothing else writes it
} OwnFile;

enum { BACKTEST = FOLDER_RUN | FOLDER_EVAL, HEAD_BYTES = 1024, MOST_SETTINGS_BYTES = 1 << 20 };

// In the order of removal: first what says that the work has ended, last what says that there is any.
static const OwnFile FILES[] = {
    {"report.json", FOLDER_REPORT, PROOF_SIGNED, "\"isv-trainer-report\"", false},
    {"report.html", FOLDER_REPORT, PROOF_SIGNED, "<title>ISV Trainer report", false},
    {SUMMARY_FILE, BACKTEST, PROOF_SIGNED, "\"isv-trainer-", false},
    {FAULT_FILE, FOLDER_RUN, PROOF_WORDS, " is not finite at step ", false},
    {"explain.json", FOLDER_RUN, PROOF_SIGNED, "\"isv-trainer-explain\"", false},
    {"test_ledger.csv", BACKTEST, PROOF_TABLE, "time,action,units,fill_price,cost,equity,close,market_return,traded",
     false},
    {"trades.csv", BACKTEST, PROOF_TABLE,
     "entry_time,exit_time,side,units,entry_price,exit_price,bars,costs,pnl,return,exit", false},
    {"checks.csv", BACKTEST, PROOF_TABLE, "series,time,bars,market,market_squares,return,products,squares,log_growth",
     false},
    {"portfolio.csv", BACKTEST, PROOF_TABLE, "time,equity,gross_exposure,net_exposure,market_return,cost,traded", true},
    {"contributions.csv", BACKTEST, PROOF_TABLE, "symbol,pnl,costs,trades,", true},
    {LAST_FILE, FOLDER_RUN, PROOF_SIGNED, "isv-trainer", false},
    {BEST_FILE, FOLDER_RUN, PROOF_SIGNED, "isv-trainer", false},
    {METRICS_FILE, FOLDER_RUN, PROOF_TABLE, "epoch,step,q_loss,aux_loss,grad_norm,aux_grad_norm,", false},
    {ISV_FILE, FOLDER_RUN, PROOF_TABLE, "epoch,aux_accuracy,aux_accuracy.target,", false},
    {RANKING_FILE, FOLDER_SWEEP, PROOF_SIGNED, "\"isv-trainer-ranking\"", false},
    {TABLE_FILE, FOLDER_SWEEP, PROOF_WORDS, ",costs,weights_hash,fault\n", false},
    {SLOTS_FILE, FOLDER_RUN | FOLDER_SWEEP, PROOF_SIGNED, "\"isv-trainer-slots\"", false},
    {CONFIG_FILE, BACKTEST, PROOF_SETTINGS, SETTINGS_HEADING, false},
    {MANIFEST_FILE, FOLDER_SWEEP, PROOF_SIGNED, "\"isv-trainer-sweep\"", false},
};
enum { FILE_COUNT = COUNT_OF(FILES) };

typedef enum { FILE_ABSENT, FILE_OWN, FILE_FOREIGN, FILE_EDITED } Ownership;

// The file's size and CRC; 0 where it cannot be read.
static uint64_t fingerprint(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return 0;
    unsigned char bytes[1 << 16];
    uint64_t size = 0, crc = 0;
    for (size_t got = sizeof bytes; got == sizeof bytes; size += got) {
        got = fread(bytes, 1, sizeof bytes, file);
        crc = crc32((uLong)crc, bytes, (uInt)got);
    }
    fclose(file);
    return size << 32U | crc;
}

// The first bytes as one string, with spaces for the zeros among them.
static void read_head(const char *path, char head[HEAD_BYTES]) {
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(head, 1, HEAD_BYTES - 1, file) : 0;
    if (file) fclose(file);
    for (size_t at = 0; at < size; at++)
        if (!head[at]) head[at] = ' ';
    head[size] = 0;
}

// A mark that ends in a comma leaves the other columns open. Any other is the whole header, but for the columns of a
// basket or of interest.
static bool opens_with_header(const char *head, const char *mark) {
    size_t length = strlen(mark), fixed = length - (mark[length - 1] == ',');
    if (strncmp(head, mark, fixed) != 0) return false;
    const char *rest = head + fixed;
    return *rest == '\n' || (fixed < length && *rest == ',') || !strncmp(rest, ",symbol", strlen(",symbol")) ||
           !strncmp(rest, ",interest", strlen(",interest"));
}

static bool line_has_comment(const char *line) {
    bool quoted = false;
    for (const char *at = line; *at && *at != '\n'; at++) {
        quoted ^= *at == '"';
        if (!quoted && (*at == '#' || *at == ';') && (at == line || at[-1] == ' ' || at[-1] == '\t')) return true;
    }
    return false;
}

static bool has_user_comment(const char *path) {
    char *text = NULL;
    size_t size = 0;
    Error unused;
    if (system_read_file(path, MOST_SETTINGS_BYTES, &text, &size, &unused)) return true;
    bool found = false;
    for (const char *end = strchr(text, '\n'); end && !found; end = strchr(end + 1, '\n'))
        found = line_has_comment(end + 1);
    free(text);
    return found;
}

// By the file alone, and by the fingerprints of the summary.
static Ownership judge_file(const char *folder, const OwnFile *file, const JsonValue *prints) {
    char path[PATH_BYTES], head[HEAD_BYTES];
    Error unused;
    if (system_join(path, folder, file->name, &unused) || system_path_kind(path) == PATH_MISSING) return FILE_ABSENT;
    read_head(path, head);
    const char *print = json_as_text(json_member(prints, file->name));
    if (*print) return strtoull(print, NULL, 16) == fingerprint(path) ? FILE_OWN : FILE_EDITED;
    if (file->proof == PROOF_TABLE) return opens_with_header(head, file->mark) ? FILE_OWN : FILE_FOREIGN;
    const char *found = strstr(head, file->mark);
    if (!found) return FILE_FOREIGN;
    if (file->proof != PROOF_SETTINGS) return FILE_OWN;
    return found > head + strlen("\uFEFF") || has_user_comment(path) ? FILE_EDITED : FILE_OWN;
}

static void judge_folder(const char *folder, unsigned kinds, Ownership standings[FILE_COUNT]) {
    JsonValue *summary = NULL;
    Error unused;
    bool worked_in = folder_holds(folder, LOCK_FILE) || folder_holds(folder, SWEEP_LOCK_FILE);
    bool summarised = (kinds & BACKTEST) && !json_load(folder, SUMMARY_FILE, &summary, &unused);
    const JsonValue *prints = summarised ? json_member(summary, "files") : NULL;
    for (int i = 0; i < FILE_COUNT; i++) {
        standings[i] = FILES[i].kinds & kinds ? judge_file(folder, &FILES[i], prints) : FILE_ABSENT;
        worked_in |= standings[i] == FILE_OWN && FILES[i].proof == PROOF_SIGNED;
    }
    for (int i = 0; i < FILE_COUNT && !worked_in; i++)
        if (standings[i] != FILE_ABSENT) standings[i] = FILE_FOREIGN;
    json_release(summary);
}

static int refuse_if_same(void *path, const char *input, Error *error) {
    char absolute[PATH_BYTES];
    if (system_absolute(input, absolute, error) || strcmp(absolute, path) != 0) return STATUS_OK;
    return FAIL(error, "%s is being read, and would be replaced: choose another folder with --out", absolute);
}

// `inputs` has a path or a pattern a line. One that matches nothing is for its reader to refuse.
static int refuse_input(const char *path, const char *inputs, Error *error) {
    char absolute[PATH_BYTES], pattern[PATH_BYTES];
    TRY(system_absolute(path, absolute, error));
    while (*inputs) {
        size_t length = strcspn(inputs, "\n");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, inputs);
        if (system_glob(pattern, refuse_if_same, absolute, error) == STATUS_FAILED) return STATUS_BAD_INPUT;
        inputs += length + (inputs[length] != 0);
    }
    return STATUS_OK;
}

int owned_check(const char *folder, FolderKind kind, const Settings *settings, Error *error) {
    Ownership standings[FILE_COUNT];
    judge_folder(folder, kind, standings);
    for (int i = 0; i < FILE_COUNT; i++) {
        bool written = !FILES[i].of_baskets || *settings->data.symbols;
        if (standings[i] == FILE_ABSENT || (standings[i] != FILE_OWN && !written)) continue;
        char path[PATH_BYTES];
        TRY(system_join(path, folder, FILES[i].name, error));
        TRY(refuse_input(path, settings->data.file, error));
        TRY(refuse_input(path, settings->market.instruments, error));
        if (system_is_absolute(settings->market.benchmark)) TRY(refuse_input(path, settings->market.benchmark, error));
        if (standings[i] == FILE_OWN) continue;
        return REFUSE(error, "%s %s%s, and this command would replace it: move it, or choose another folder with --out",
                      standings[i] == FILE_EDITED ? "the file" : "no run wrote", path,
                      standings[i] == FILE_EDITED ? " is not as the program wrote it" : "");
    }
    return STATUS_OK;
}

const char *owned_first(const char *folder, FolderKind kind) {
    Ownership standings[FILE_COUNT];
    judge_folder(folder, kind, standings);
    for (int i = FILE_COUNT - 1; i >= 0; i--)
        if (standings[i] == FILE_OWN) return FILES[i].name;
    return NULL;
}

int owned_clear(const char *folder, unsigned kinds, const char *first_kept, Error *error) {
    Ownership standings[FILE_COUNT];
    judge_folder(folder, kinds, standings);
    bool keeping = false;
    for (int i = 0; i < FILE_COUNT; i++) {
        char path[PATH_BYTES];
        keeping |= first_kept && !strcmp(FILES[i].name, first_kept);
        if (!(FILES[i].kinds & kinds)) continue;
        TRY(system_join(path, folder, FILES[i].name, error));
        if (!keeping && standings[i] == FILE_OWN) TRY(system_remove(path, error));
        if (FILES[i].kinds & BACKTEST) system_remove_temporaries(path); // no other process writes under the lock
    }
    return STATUS_OK;
}

void owned_json(const char *folder, Json *json) {
    json_begin_object(json, "files");
    for (const OwnFile *file = FILES; file < FILES + FILE_COUNT; file++) {
        char path[PATH_BYTES];
        Error unused;
        if (file->proof != PROOF_TABLE || judge_file(folder, file, NULL) != FILE_OWN) continue;
        if (!system_join(path, folder, file->name, &unused)) json_hash(json, file->name, fingerprint(path));
    }
    json_end(json);
}
