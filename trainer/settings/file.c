// Settings files, through inih.
//
// inih cuts a long line in two, joins an indented line to the value above, and ends a value at " ;" even within
// quotes; whether any of that can be switched off depends on who built it. So it is handed each line trimmed and cut to
// fit, to tell sections, keys and comments apart, and a key's value is taken from the whole line.
#include "base/system/system.h"
#include "base/text/encoding.h"
#include "env/bars/bars.h"
#include "trainer/settings/keys.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILE_BYTES = 1 << 20 };

typedef struct {
    Settings *settings;
    ValueOrigin source;
    char *line, *rest; // the whole of the line that inih has, and the text after it
    int number, format;
    int set_on[KEY_COUNT]; // the line of each key met so far
    int status;            // the first failure ends the reading
    Error *error;
} Reader;

static bool starts_comment(const char *text) { return *text == '#' || *text == ';'; }

// inih passes over whatever follows the bracket, and says nothing of a section without keys.
static int check_heading(const char *line, Error *error) {
    const char *closing = strchr(line, ']');
    if (!closing) return REFUSE(error, "'%.60s' lacks its closing bracket", line);
    const char *after = typed_skip(closing + 1);
    if (*after && !starts_comment(after)) return REFUSE(error, "'%.60s' follows the section's name", after);
    char section[48];
    if (snprintf(section, sizeof section, "%.*s", (int)(closing - line - 1), line + 1) >= (int)sizeof section)
        return REFUSE(error, "'%.60s' is too long for a section's name", line);
    return section_check(section, error);
}

static char *next_line(char *buffer, int size, void *context) {
    Reader *reader = context;
    if (reader->status || !*reader->rest) return NULL;
    char *line = reader->rest;
    size_t length = strcspn(line, "\r\n");
    reader->rest += length + (!strncmp(line + length, "\r\n", 2) ? 2 : line[length] != 0);
    reader->number++;
    line[length] = 0;
    reader->line = line += typed_skip(line) - line;
    if (length > MOST_LINE_BYTES)
        reader->status = REFUSE(reader->error, "the line is longer than %d bytes", MOST_LINE_BYTES);
    else if (*line == '[')
        reader->status = check_heading(line, reader->error);
    if (reader->status) return NULL;
    snprintf(buffer, (size_t)size, "%.*s\n", size - 3, line);
    return buffer;
}

static int take_value(Reader *reader, const char *section, const char *word) {
    char name[256];
    int key = 0;
    bool bare = !*section || strchr(word, '.');
    snprintf(name, sizeof name, "%s%s%s", bare ? "" : section, bare ? "" : ".", word);
    if (reader->format && key_is_removed(name)) return STATUS_OK;
    int status = settings_key_find(name, &key, reader->error);
    if (status && !*section && !strchr(word, '.')) error_prefix(reader->error, "no [section] has begun");
    TRY(status);
    if (reader->set_on[key])
        return REFUSE(reader->error, "%s is a duplicate: line %d has already set it", SETTING_KEYS[key].name,
                      reader->set_on[key]);
    reader->set_on[key] = reader->number;
    const char *value = reader->line + strcspn(reader->line, "=:");
    return value_set(reader->settings, &SETTING_KEYS[key], value + (*value != 0), reader->source, reader->error);
}

static int on_key(void *context, const char *section, const char *name, const char *value) {
    Reader *reader = context;
    reader->status = value ? take_value(reader, section, name) : STATUS_OK;
    return value != NULL;
}

// `text` is changed.
static int parse(Settings *settings, Text *text, const char *name, const char *folder, Error *error) {
    text_add(text, "");
    TRY(text_check(text, error));
    if (strlen(text->data) != text->length) return REFUSE(error, "%s: this is a binary file, not settings", name);
    if (text->length && text->data[text->length - 1] == 0x1A) text->data[--text->length] = 0; // DOS's end of file
    long version = format_of(text->data);
    if (version > SETTINGS_VERSION)
        return REFUSE(error,
                      "%s:1: a newer ISV Trainer wrote this file: its format version is %ld, and this one reads %d",
                      name, version, SETTINGS_VERSION);

    Reader reader = {
        .settings = settings, .source = {true, folder}, .rest = text->data, .format = (int)version, .error = error};
    int malformed = ini_parse_stream(next_line, &reader, on_key, &reader);
    if (malformed < 0) return FAIL(error, "%s: out of memory", name);
    if (malformed) return REFUSE(error, "%s:%d: this line is no [section], key = value or comment", name, malformed);
    if (reader.status) error_prefix(error, "%s:%d", name, reader.number);
    TRY(reader.status);
    settings->format = (int)version;
    return format_complete(settings, settings->format, reader.set_on, error);
}

static int read_bytes(Settings *settings, const char *bytes, size_t size, const char *name, const char *folder,
                      Error *error) {
    Text text = {0};
    // Our own text holds paths byte for byte, whatever their encoding.
    size_t heading = strlen(SETTINGS_HEADING);
    if (size > heading + 1 && !memcmp(bytes, SETTINGS_HEADING, heading) && bytes[heading + 1] == '\n')
        text_append(&text, bytes, size);
    else
        text_decode(&text, encoding_of(bytes, size), bytes, size, false);
    int status = parse(settings, &text, name, folder, error);
    text_free(&text);
    return status;
}

int settings_read_text(Settings *settings, const char *text, size_t size, const char *name, Error *error) {
    return read_bytes(settings, text, size, name, NULL, error);
}

int settings_read_file(Settings *settings, const char *path, Error *error) {
    if (system_path_kind(path) == PATH_FOLDER) return REFUSE(error, "%s: this is a folder, not a settings file", path);
    char *bytes = NULL, folder[PATH_BYTES];
    size_t size = 0;
    if (system_read_file(path, MOST_FILE_BYTES, &bytes, &size, error)) return STATUS_BAD_INPUT;
    snprintf(folder, sizeof folder, "%.*s", (int)(system_file_name(path) - path), path);
    int status = read_bytes(settings, bytes, size, path, folder, error);
    free(bytes);
    return status;
}
