#include "base/text/json.h"

#include "base/system/system.h"
#include "base/text/encoding.h"

#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_JSON_BYTES = 1 << 30 };

// json-c writes a string's bytes as they are, and a path may have any.
static Text well_formed(const char *string) {
    Text text = {0};
    text_decode(&text, ENCODING_UTF8, string, strlen(string), false);
    return text;
}

// Gives the value, which is NULL for null, to the innermost container. Returns whether that took it.
static bool put(Json *json, const char *key, JsonValue *value) {
    JsonValue *container = json->depth > 0 && json->depth <= JSON_DEEPEST ? json->open[json->depth - 1] : NULL;
    Text name = well_formed(key ? key : "");
    bool taken =
        container && !name.failed &&
        !(json_object_is_type(container, json_type_array) ? json_object_array_add(container, value)
                                                          : json_object_object_add(container, name.data, value));
    text_free(&name);
    if (!taken) {
        json_object_put(value);
        json->text->failed = true;
    }
    return taken;
}

// `made` is NULL where there was no memory for it.
static bool put_new(Json *json, const char *key, JsonValue *made) {
    json->text->failed |= !made;
    return made && put(json, key, made);
}

static void begin(Json *json, const char *key, JsonValue *container) {
    if (json->depth && !put_new(json, key, container)) container = NULL;
    if (json->depth < JSON_DEEPEST) json->open[json->depth] = container;
    json->depth++;
}

void json_begin_object(Json *json, const char *key) { begin(json, key, json_object_new_object()); }
void json_begin_array(Json *json, const char *key) { begin(json, key, json_object_new_array()); }

void json_end(Json *json) {
    if (--json->depth) return;
    int style =
        JSON_C_TO_STRING_NOSLASHESCAPE | (json->one_line ? 0 : JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
    const char *spelt = json->open[0] ? json_object_to_json_string_ext(json->open[0], style) : NULL;
    json->text->failed |= !spelt;
    if (spelt) text_printf(json->text, "%s\n", spelt);
    json_object_put(json->open[0]);
}

void json_null(Json *json, const char *key) { put(json, key, NULL); }
void json_copy(Json *json, const char *key, JsonValue *value) { put(json, key, json_object_get(value)); }
void json_flag(Json *json, const char *key, bool value) { put_new(json, key, json_object_new_boolean(value)); }
void json_integer(Json *json, const char *key, int64_t value) { put_new(json, key, json_object_new_int64(value)); }

void json_number(Json *json, const char *key, double value) {
    if (isfinite(value))
        put_new(json, key, json_object_new_double_s(value, number_text(value).text));
    else
        json_null(json, key);
}

void json_hash(Json *json, const char *key, uint64_t hash) {
    char digits[NUMBER_SIZE];
    snprintf(digits, sizeof digits, "%016llx", (unsigned long long)hash);
    json_string(json, key, digits);
}

void json_string(Json *json, const char *key, const char *value) {
    if (!value) {
        json_null(json, key);
        return;
    }
    Text text = well_formed(value);
    put_new(json, key, text.failed ? NULL : json_object_new_string(text.data));
    text_free(&text);
}

static int read_object(const char *text, size_t size, int flags, JsonValue **object, Error *error) {
    json_tokener *reader = json_tokener_new();
    if (!reader) return FAIL(error, "out of memory");
    json_tokener_set_flags(reader, flags);
    JsonValue *value = json_tokener_parse_ex(reader, text, (int)size);
    json_tokener_free(reader);
    if (!json_object_is_type(value, json_type_object)) {
        json_object_put(value);
        return REFUSE(error, "it is not a whole JSON object");
    }
    *object = value;
    return STATUS_OK;
}

// The strict mode of json-c 0.18 takes any byte past ASCII for a control character, so it is shown a copy without them.
static int check_grammar(const char *text, size_t size, Error *error) {
    char *ascii = malloc(size + 1);
    if (!ascii) return FAIL(error, "out of memory");
    for (size_t i = 0; i < size; i++) ascii[i] = (char)(text[i] & 0x80 ? '?' : text[i]);
    JsonValue *object = NULL;
    int status = read_object(ascii, size, JSON_TOKENER_STRICT, &object, error);
    json_object_put(object);
    free(ascii);
    return status;
}

int json_parse(const char *text, size_t size, JsonValue **object, Error *error) {
    *object = NULL;
    if (size > MOST_JSON_BYTES) return REFUSE(error, "it is longer than %d bytes", MOST_JSON_BYTES);
    TRY(check_grammar(text, size, error));
    return read_object(text, size, 0, object, error);
}

int json_load(const char *folder, const char *name, JsonValue **object, Error *error) {
    char path[PATH_BYTES];
    char *text = NULL;
    size_t size = 0;
    *object = NULL;
    TRY(system_join(path, folder, name, error));
    TRY(system_read_file(path, MOST_JSON_BYTES, &text, &size, error));
    int status = json_parse(text, size, object, error);
    if (status) error_prefix(error, "%s", path);
    free(text);
    return status;
}

void json_release(JsonValue *value) { json_object_put(value); }

JsonValue *json_member(const JsonValue *object, const char *key) { return json_object_object_get(object, key); }

int64_t json_count(const JsonValue *container) {
    if (json_object_is_type(container, json_type_array)) return (int64_t)json_object_array_length(container);
    return json_object_is_type(container, json_type_object) ? json_object_object_length(container) : 0;
}

JsonValue *json_element(const JsonValue *array, int64_t index) {
    return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, (size_t)index) : NULL;
}

const char *json_key(const JsonValue *object, int64_t index) {
    if (!json_object_is_type(object, json_type_object) || index < 0 || index >= json_count(object)) return NULL;
    struct json_object_iterator member = json_object_iter_begin((JsonValue *)object); // which changes nothing
    for (; index > 0; index--) json_object_iter_next(&member);
    return json_object_iter_peek_name(&member);
}

const char *json_as_text(JsonValue *value) {
    json_type type = json_object_get_type(value);
    const char *text = type == json_type_object || type == json_type_array ? NULL : json_object_get_string(value);
    return text ? text : "";
}

double json_as_number(const JsonValue *value) {
    json_type type = json_object_get_type(value);
    return type == json_type_double || type == json_type_int ? json_object_get_double(value) : NAN;
}

int64_t json_as_integer(const JsonValue *value) {
    return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : 0;
}
