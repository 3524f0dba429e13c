// What the reader and the writer share. Nothing outside this folder includes it.
#pragma once
#include "checkpoints/checkpoint.h"

#include <hdf5.h>

#define FORMAT_NAME "isv-trainer"

// Some builds of HDF5 are not thread-safe, so every call on it lies between these two.
void hdf_enter(void);
void hdf_leave(void);
// Closes an object of any kind, and passes over one that failed to open. The latest error's cause survives.
void hdf_close(hid_t object);
// The innermost message of the latest error.
const char *hdf_cause(void);

// Of a number, in memory and in the file alike.
hid_t hdf_number_type(ArrayType type);
// UTF-8 of up to `length` bytes, for the caller to close.
hid_t hdf_text_type(size_t length);
