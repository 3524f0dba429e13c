#include "checkpoints/hdf.h"

#include "base/system/system.h"

// LeakSanitizer calls this, in builds that have it. HDF5 1.10 leaks a header whose checksum fails.
const char *__lsan_default_suppressions(void) { return "leak:libhdf5"; }

static char cause[256]; // guarded by the same lock as the library

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *unused) {
    (void)unused;
    if (depth == 0 && entry->desc) snprintf(cause, sizeof cause, "%s", entry->desc);
    return 0;
}

// In place of HDF5's own handler, which prints.
static herr_t on_error(hid_t stack, void *unused) { return H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, unused); }

void hdf_enter(void) {
    monitor_enter(monitor_of_process());
    H5dont_atexit(); // no file is left open, and the library's clean-up complains after a damaged one
    H5Eset_auto2(H5E_DEFAULT, on_error, NULL);
    snprintf(cause, sizeof cause, "HDF5 gives no cause");
}

void hdf_leave(void) { monitor_leave(monitor_of_process()); }

void hdf_close(hid_t object) {
    if (object >= 0) H5Idec_ref(object);
}

const char *hdf_cause(void) { return cause; }

hid_t hdf_number_type(ArrayType type) {
    switch (type) {
    case ARRAY_F32:
        return H5T_NATIVE_FLOAT;
    case ARRAY_F64:
        return H5T_NATIVE_DOUBLE;
    case ARRAY_I32:
        return H5T_NATIVE_INT32;
    default:
        return H5T_NATIVE_INT64;
    }
}

hid_t hdf_text_type(size_t length) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, length + 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}
