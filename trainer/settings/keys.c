// The keys: their table, their look-up by name, and their help.
#include "trainer/settings/keys.h"

#include "kernels/net/shape.h"
#include "trainer/settings/spelling.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

// The table's column of allowed values.
#define FROM(from, to) .low = from, .high = to
#define ABOVE(from, to) FROM(from, to), .above = true
#define FROM_OR(from, to, word) FROM(from, to), .words = word
#define ABOVE_OR(from, to, word) ABOVE(from, to), .words = word
#define PERCENT(from, to) FROM(from, to), .form = FORM_PERCENT
#define PERCENT_OR(from, to, word) PERCENT(from, to), .words = word
#define SHARE_FROM(from, to) FROM(from, to), .form = FORM_SHARE
#define SHARE_ABOVE(from, to) SHARE_FROM(from, to), .above = true
#define SHARE_UNDER(from, to) SHARE_FROM(from, to), .under = true
#define SHARE_OR(from, to, word) SHARE_ABOVE(from, to), .words = word
#define WIDTH FROM(64, MOST_WIDTH), .multiple = 64
#define WIDTH_OR_AUTO WIDTH, .words = "auto"
#define ONE_OF(list) .form = FORM_CHOICE, .words = list
#define FLAG_OR_AUTO ONE_OF("false, true, auto")
#define FORM(name) .form = FORM_##name

// clang-format off
#define ROW(section, key, kind, scope, fallback, allowed, meaning)                                                     \
    {#section "." #key, #section, #key, KIND_##kind, SCOPE_##scope, offsetof(Settings, section.key),                   \
     sizeof(Setting##kind), fallback, {allowed}, meaning},
#define SECTION(section, ROWS) ROWS(ROW)
#define PIN(constant, name, id, cold, from, to, ...)                                                                   \
    {"isv." name, "isv", name, KIND_OPTIONAL, SCOPE_RUN, offsetof(Settings, isv[ISV_##constant]),                      \
     sizeof(SettingOPTIONAL), "none", {SHARE_FROM(from, to), .words = "none"}, NULL},
// clang-format on

const Key SETTING_KEYS[KEY_COUNT] = {SETTING_SECTIONS(SECTION) ISV_SLOTS(PIN)};

enum { NAME_SIZE = 96 };
#define WHERE_LISTED "`trainer help settings` lists them"

int settings_key_count(void) { return KEY_COUNT; }
const char *settings_key_name(int key) { return SETTING_KEYS[key].name; }
int settings_key_scope(int key) { return SETTING_KEYS[key].scope; }

// "Learning-Rate " as "learning_rate".
static void plain_name(const char *typed, size_t length, char name[NAME_SIZE]) {
    char copy[NAME_SIZE];
    snprintf(copy, sizeof copy, "%.*s", (int)least((int64_t)length, NAME_SIZE), typed);
    typed_trim(copy);
    snprintf(name, NAME_SIZE, "%s", typed_skip(copy));
    for (char *at = name; *at; at++) *at = (char)(*at == '-' || *at == ' ' ? '_' : tolower((unsigned char)*at));
}

// A slip changes a third of a word at most.
static bool is_near(const char *typed, const char *right) {
    return spelling_distance(typed, right) <= most((int64_t)strlen(typed) / 3, strlen(typed) > 3 ? 2 : 1);
}

int section_check(const char *section, Error *error) {
    char name[NAME_SIZE];
    plain_name(section, strlen(section), name);
    const char *nearest = SETTING_KEYS[0].section;
    for (int key = 0; key < KEY_COUNT; key++) {
        const char *right = SETTING_KEYS[key].section;
        if (!strcmp(name, right)) return STATUS_OK;
        if (spelling_distance(name, right) < spelling_distance(name, nearest)) nearest = right;
    }
    if (!is_near(name, nearest)) return REFUSE(error, "there is no section [%s]; " WHERE_LISTED, name);
    return REFUSE(error, "there is no section [%s]; did you mean [%s]?", name, nearest);
}

int settings_key_find(const char *name, int *key, Error *error) {
    const char *dot = strchr(name, '.'), *rest = dot ? dot + 1 : name;
    char section[NAME_SIZE], word[NAME_SIZE];
    plain_name(name, dot ? (size_t)(dot - name) : 0, section);
    plain_name(rest, strlen(rest), word);
    if (!strcmp(section, "isv") && isv_find(word) >= 0) {
        *key = KEY_FIRST_PIN + isv_find(word);
        return STATUS_OK;
    }
    for (*key = 0; *key < KEY_COUNT; ++*key)
        if (!strcmp(section, SETTING_KEYS[*key].section) && !strcmp(word, SETTING_KEYS[*key].key)) return STATUS_OK;

    if (key_is_removed(name))
        return REFUSE(error, "%s is no longer a setting, and its default always holds: delete it", name);
    // A right key in the wrong section is the likeliest slip, so the section weighs less than one letter.
    int nearest = 0, shortest = INT_MAX;
    for (int other = 0; other < KEY_COUNT; other++) {
        const Key *right = &SETTING_KEYS[other];
        int distance = 2 * spelling_distance(word, right->key) + (strcmp(section, right->section) != 0);
        if (distance < shortest) {
            nearest = other;
            shortest = distance;
        }
    }
    if (!is_near(word, SETTING_KEYS[nearest].key))
        return REFUSE(error, "there is no setting %s%s%s; " WHERE_LISTED, section, dot ? "." : "", word);
    return REFUSE(error, "there is no setting %s%s%s; did you mean %s?", section, dot ? "." : "", word,
                  SETTING_KEYS[nearest].name);
}

static void allowed_numbers(const Key *key, char *text, size_t size) {
    const Allowed *allowed = &key->allowed;
    char noun[32], high[48] = "";
    if (allowed->multiple)
        snprintf(noun, sizeof noun, "a multiple of %d", allowed->multiple);
    else
        snprintf(noun, sizeof noun, "%s", key->kind == KIND_INTEGER ? "a whole number" : "a number");
    const char *joint = allowed->under ? "to under" : allowed->above ? "and up to" : "to";
    if (allowed->high < NO_BOUND) snprintf(high, sizeof high, " %s %.10g", joint, allowed->high);
    snprintf(text, size, "%s %s %.10g%s%s%s", noun, allowed->above ? "above" : "from", allowed->low, high,
             allowed->words ? ", or " : "", allowed->words ? allowed->words : "");
}

void key_allowed(const Key *key, char *text, size_t size) {
    static const char *const FORMS[] = {
        [FORM_FLAG] = "true or false",
        [FORM_DEVICE] = "auto, cpu, cuda or cuda:N",
        [FORM_ZONE] = "a zone such as America/New_York or UTC+2",
        [FORM_SESSION] = "hours such as 09:30-16:00, or none",
        [FORM_INTERVAL] = "a part of a day such as 30s, 15m or 4h, or 1d, 1w or none",
        [FORM_FREQUENCY] = "a period such as 1d, 1w, 1mo or 3mo, or none",
        [FORM_BENCHMARK] = "auto, all, a symbol, a mix such as 60% SPY, 40% TLT, or a file of bars",
        [FORM_BOUNDARY] = "a share such as 60%, or a date",
        [FORM_TEXT] = "text",
        [FORM_NAMES] = "names, with commas",
        [FORM_COUNTS] = "a whole number from 0 to 1000000, or one for each column",
        [FORM_PATH] = "a path",
        [FORM_PATHS] = "paths or globs, with commas",
    };
    if (key->allowed.form == FORM_CHOICE)
        snprintf(text, size, "one of %s", key->allowed.words);
    else if (FORMS[key->allowed.form])
        snprintf(text, size, "%s", FORMS[key->allowed.form]);
    else
        allowed_numbers(key, text, size);
}

void settings_describe(Text *text) {
    for (const Key *key = SETTING_KEYS; key < SETTING_KEYS + KEY_COUNT; key++) {
        char allowed[160], assignment[NAME_SIZE];
        if (key == SETTING_KEYS || strcmp(key->section, key[-1].section) != 0)
            text_printf(text, "%s[%s]\n", key == SETTING_KEYS ? "" : "\n", key->section);
        key_allowed(key, allowed, sizeof allowed);
        snprintf(assignment, sizeof assignment, "%s = %s", key->key, key->fallback);
        text_printf(text, "%-26s ; %s (%s)\n", assignment, key->meaning ? key->meaning : "pins the slot", allowed);
    }
}
