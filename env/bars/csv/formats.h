// Files that are not text tables, told by their first bytes so that a refusal can name them.
#pragma once
#include "base/error.h"

int formats_refuse_other(const unsigned char *bytes, size_t size, Error *error);
// Whether it is Parquet or Feather, which the command in TRAINER_CONVERTER turns into CSV.
bool formats_convertible(const unsigned char *bytes, size_t size);
