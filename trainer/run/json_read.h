// Looks values up in the JSON files that the trainer wrote. A value is a pointer to its place in the text. NULL
// stands for one that is missing or malformed, and every function here takes it.
#pragma once
#include "base/error.h"

// The text of FOLDER/NAME, for the caller to free. Refuses a file that is not one whole object.
int json_load(const char *folder, const char *name, char **text, Error *error);

const char *json_member(const char *object, const char *key);
const char *json_first(const char *array);
const char *json_next(const char *element);

// A number as it is spelt, or a string without its quotes and with its escapes as they are. Empty for anything else.
typedef struct {
    char text[4096];
} JsonScalar;
JsonScalar json_scalar(const char *value);
