// The table of settings.h as data, for the files of this folder.
#pragma once
#include "base/text/text.h"
#include "trainer/settings/settings.h"

typedef enum {
    KIND_INTEGER,
    KIND_NUMBER,
    KIND_OPTIONAL,
    KIND_FLAG,
    KIND_CHOICE,
    KIND_WORD,
    KIND_TEXT,
    KIND_PATHS,
    KIND_BOUNDARY,
} Kind;

typedef enum {
    FORM_NUMBER,
    FORM_SHARE,   // 25% is 0.25
    FORM_PERCENT, // 5% is 5
    FORM_FLAG,
    FORM_CHOICE,
    FORM_DEVICE,
    FORM_ZONE,
    FORM_SESSION,
    FORM_INTERVAL,
    FORM_FREQUENCY,
    FORM_BOUNDARY,
    FORM_TEXT,
    FORM_NAMES,
    FORM_COUNTS,
    FORM_PATH,
    FORM_PATHS,
    FORM_BENCHMARK,
} Form;

typedef struct {
    Form form;
    double low, high;
    bool above, under; // the bound itself is left out
    int multiple;
    const char *words; // a CHOICE's, with commas; or the word that stands for an INTEGER's 0 or an OPTIONAL's NaN
} Allowed;

typedef struct {
    const char *name, *section, *key;
    Kind kind;
    int scope;
    size_t offset, size; // in Settings
    const char *fallback;
    Allowed allowed;
    const char *meaning; // NULL for a pin
} Key;

extern const Key SETTING_KEYS[KEY_COUNT];

// The first line of config.ini.
#define SETTINGS_HEADING "; ISV Trainer: resolved settings, format "
enum { SETTINGS_VERSION = 3 };

// The version in the heading among the lines of `text`; 0 where there is none.
long format_of(const char *text);
// Whether an older format had this key. Stored files may name it, and it is dropped.
bool key_is_removed(const char *name);
// Gives the keys that are newer than `format`, and whose `line` is 0, the values that leave an older run as it was.
int format_complete(Settings *settings, int format, const int line[KEY_COUNT], Error *error);

// Refuses an unknown section with the nearest right one.
int section_check(const char *section, Error *error);
// Such as "a whole number from 1 to 1024, or all".
void key_allowed(const Key *key, char *text, size_t size);

// Where a value was typed. `folder` is what relative paths start from, and NULL for the working directory.
typedef struct {
    bool comments; // a value may be followed by one
    const char *folder;
} ValueOrigin;

// Reads and stores a value as typed, quotes and all. The error starts with the key's name.
int value_store(Settings *settings, const Key *key, const char *typed, ValueOrigin source, Error *error);
// Brings up to date the keys that follow others while they are not named.
void values_follow(Settings *settings);
// Both, for a key that the user names.
int value_set(Settings *settings, const Key *key, const char *typed, ValueOrigin source, Error *error);
// With `quoted`, in a form that value_set reads back.
void value_print(const Settings *settings, const Key *key, bool quoted, Text *text);

// Takes 1e-3, 100_000, 1,000,000 and 0,5, and refuses 1,000, which is either of two numbers. `*percent` tells whether a
// per cent sign followed, and the value is then a hundredth of the figure where `hundredths` is set.
int typed_number(const char *typed, bool whole, bool hundredths, double *value, bool *percent, Error *error);
// The bytes of the space at `text`, no-break and zero-width ones included; 0 where there is none.
size_t typed_space(const char *text);
const char *typed_skip(const char *text);
// Takes such spaces off the end.
void typed_trim(char *text);
// Copies the next value at `*cursor` without its quotes, up to the end, a comment or (in a list) a comma.
typedef struct {
    bool comments, list;
    bool prose; // # and ; may be part of the value, and start a comment only after a space
} ItemSyntax;
int typed_item(const char **cursor, ItemSyntax syntax, char *item, size_t size, bool *more, Error *error);
// Appends `item`, in quotes where typed_item would otherwise read something else.
void typed_quote(const char *item, size_t length, bool list, Text *text);

// The files of data.file as absolute paths, one a line.
int paths_read(const char *typed, ValueOrigin source, char *paths, size_t size, Error *error);
// market.benchmark, spelt one way.
int benchmark_read(const char *typed, ValueOrigin source, char *stored, size_t size, Error *error);

// The bytes of data.features that the user wrote.
size_t own_features_length(const Settings *settings);
// Adds data.signal to data.features, or takes it off again.
void signal_follow(Settings *settings);
int signal_check(const Settings *settings, Error *error);
