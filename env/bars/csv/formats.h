// Files that are not text tables, told by their first bytes so that a refusal can name them.
#pragma once
#include "base/error.h"

int formats_refuse_other(const unsigned char *bytes, size_t size, Error *error);
