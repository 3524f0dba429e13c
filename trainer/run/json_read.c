#include "trainer/run/json_read.h"

#include "base/system/system.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_JSON_BYTES = 1 << 30 };

static const char *past_space(const char *at) { return at ? at + strspn(at, " \t\r\n") : NULL; }

static const char *past_mark(const char *at, char mark) {
    at = past_space(at);
    return at && *at == mark ? past_space(at + 1) : NULL;
}

static const char *past_string(const char *at) {
    for (at++; *at && *at != '"'; at++)
        if (*at == '\\' && at[1]) at++;
    return *at ? at + 1 : NULL;
}

static const char *past_value(const char *at) {
    if (!at) return NULL;
    if (*at == '"') return past_string(at);
    if (*at != '{' && *at != '[') return at + strcspn(at, ",]} \t\r\n");
    for (int64_t depth = 0; at && *at; at = *at == '"' ? past_string(at) : at + 1) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (!depth) return at + 1;
    }
    return NULL;
}

int json_load(const char *folder, const char *name, char **text, Error *error) {
    char path[PATH_BYTES];
    size_t size = 0;
    TRY(system_join(path, folder, name, error));
    TRY(system_read_file(path, MOST_JSON_BYTES, text, &size, error));
    if (past_mark(*text, '{') && past_value(past_space(*text))) return STATUS_OK;
    free(*text);
    *text = NULL;
    return REFUSE(error, "%s is not a whole JSON object", path);
}

const char *json_member(const char *object, const char *key) {
    size_t length = strlen(key);
    for (const char *at = past_mark(object, '{'); at && *at == '"';) {
        const char *value = past_mark(past_string(at), ':');
        if (!strncmp(at + 1, key, length) && at[1 + length] == '"') return value;
        at = json_next(value);
    }
    return NULL;
}

const char *json_first(const char *array) {
    const char *element = past_mark(array, '[');
    return element && *element != ']' ? element : NULL;
}

const char *json_next(const char *element) { return past_mark(past_value(element), ','); }

JsonScalar json_scalar(const char *value) {
    JsonScalar scalar = {""};
    const char *end = past_value(value);
    if (!end) return scalar;
    int quoted = *value == '"';
    if (quoted || *value == '-' || (*value >= '0' && *value <= '9'))
        snprintf(scalar.text, sizeof scalar.text, "%.*s", (int)(end - value) - 2 * quoted, value + quoted);
    return scalar;
}
