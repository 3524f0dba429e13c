// JSON, written and read by json-c.
#pragma once
#include "base/text/text.h"
BEGIN_C

typedef struct json_object JsonValue;

enum { JSON_DEEPEST = 16 };

// Builds one object or array, and starts as {.text = &text}. `key` is NULL at the top and inside an array. A lack of
// memory shows in text_check.
typedef struct {
    Text *text;
    bool one_line; // otherwise indented
    int depth;
    JsonValue *open[JSON_DEEPEST]; // the containers that are not closed yet, the outermost first
} Json;

void json_begin_object(Json *json, const char *key);
void json_begin_array(Json *json, const char *key);
// Closes the innermost object or array. Closing the outermost adds the whole to the text, with a line's end, and
// frees it, so every container must be closed.
void json_end(Json *json);
// null where `value` is NaN or infinite.
void json_number(Json *json, const char *key, double value);
void json_integer(Json *json, const char *key, int64_t value);
// As 16 hexadecimal digits in a string, since many readers keep only 53 bits of a number.
void json_hash(Json *json, const char *key, uint64_t hash);
void json_flag(Json *json, const char *key, bool value);
// null where `value` is NULL. Bytes that are not UTF-8 become U+FFFD, in keys too.
void json_string(Json *json, const char *key, const char *value);
void json_null(Json *json, const char *key);
// A value that was read, as it is.
void json_copy(Json *json, const char *key, JsonValue *value);

// Reading. NULL stands for null, and for a value that is missing or of another type. Every function here takes it.

// These refuse anything but one whole object. The caller releases it, and with it all that lies inside.
int json_parse(const char *text, size_t size, JsonValue **object, Error *error);
int json_load(const char *folder, const char *name, JsonValue **object, Error *error);
void json_release(JsonValue *value);

JsonValue *json_member(const JsonValue *object, const char *key);
// The elements of an array, or the members of an object.
int64_t json_count(const JsonValue *container);
JsonValue *json_element(const JsonValue *array, int64_t index);
// The key of an object's member number `index`, in the file's order.
const char *json_key(const JsonValue *object, int64_t index);

// A string, or a number or a flag as it is spelt. Empty for anything else.
const char *json_as_text(JsonValue *value);
// NaN for anything but a number.
double json_as_number(const JsonValue *value);
// 0 for anything but a whole number.
int64_t json_as_integer(const JsonValue *value);

END_C
