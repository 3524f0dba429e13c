// Nothing in a file is trusted: who wrote it, each size and each checksum are checked before the arrays are used.
#include "base/system/system.h"
#include "checkpoints/hdf.h"

#include <errno.h>
#include <string.h>

enum { LABEL_BYTES = sizeof(CheckpointLabels){0}.kind, MOST_ARRAYS = 65536 };

typedef struct {
    const char *prefix;
    ArrayList *arrays;
    hsize_t room; // nothing is compressed, so all the arrays together fit in the file
    CheckpointLabels labels;
    bool has_checksum;
    uint64_t checksum;
    int status;
    Error *error;
} ArrayWalk;

static int corrupted(Error *error) { return REFUSE(error, "the file is corrupted (%s)", hdf_cause()); }

// False unless the attribute is one value that converts to `type`.
static bool read_attribute(hid_t file, const char *name, hid_t type, void *value) {
    hid_t attribute = H5Aopen(file, name, H5P_DEFAULT);
    hid_t space = attribute < 0 ? H5I_INVALID_HID : H5Aget_space(attribute);
    bool done = space >= 0 && H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
    hdf_close(space);
    hdf_close(attribute);
    return done;
}

static bool read_label(hid_t file, const char *name, char label[LABEL_BYTES]) {
    hid_t type = hdf_text_type(LABEL_BYTES - 1);
    bool done = read_attribute(file, name, type, label);
    hdf_close(type);
    return done;
}

static int check_labels(hid_t file, const char *kind, CheckpointLabels *labels, Error *error) {
    char label[LABEL_BYTES] = "";
    int64_t version = 0;
    if (H5Aexists(file, "format") < 0) return corrupted(error);
    if (!read_label(file, "format", label) || strcmp(label, FORMAT_NAME) != 0)
        return REFUSE(error, "this HDF5 file is foreign: it is not a checkpoint of ISV Trainer");
    if (!read_attribute(file, "format_version", H5T_NATIVE_INT64, &version) || version < 1)
        return REFUSE(error, "the file is corrupted (it has no valid format_version)");
    if (version > CHECKPOINT_VERSION)
        return REFUSE(error, "a newer ISV Trainer wrote this file: its format version is %lld, and this one reads %d",
                      (long long)version, CHECKPOINT_VERSION);
    if (!read_label(file, "kind", label)) return REFUSE(error, "the file is corrupted (it has no valid kind)");
    if (kind && strcmp(label, kind) != 0)
        return REFUSE(error, "this is a checkpoint of the kind '%s', where '%s' is needed", label, kind);
    labels->version = (int)version;
    memcpy(labels->kind, label, sizeof label);
    return STATUS_OK;
}

// False for what no array can be.
static bool read_shape(hid_t type, hid_t space, ArrayShape *shape) {
    hsize_t extent[2] = {1, 1};
    int rank = H5Sget_simple_extent_ndims(space);
    if (rank < 0 || rank > 2 || H5Sget_simple_extent_type(space) == H5S_NULL) return false;
    if (H5Sget_simple_extent_dims(space, extent, NULL) < 0 || extent[0] > INT64_MAX || extent[1] > INT64_MAX)
        return false;
    if (H5Tget_class(type) == H5T_STRING) {
        *shape = vector_of(ARRAY_TEXT, (int64_t)H5Tget_size(type));
        return rank == 0 && H5Tis_variable_str(type) == 0;
    }
    for (ArrayType number = ARRAY_F32; number < ARRAY_TEXT; number++) {
        *shape = (ArrayShape){number, rank, {(int64_t)extent[0], (int64_t)extent[1]}};
        if (H5Tequal(type, hdf_number_type(number)) > 0) return true;
    }
    return false;
}

// The index of chunks has no checksum, and HDF5 believes the sizes in it. They must add up to what the header says.
static bool stored_whole(hid_t dataset, ArrayShape shape) {
    hid_t creation = H5Dget_create_plist(dataset);
    H5D_layout_t layout = H5Pget_layout(creation);
    bool whole = layout == H5D_COMPACT || (layout == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0);
    hsize_t chunk[2] = {1, 1};
    if (layout == H5D_CHUNKED && H5Pget_chunk(creation, 2, chunk) == shape.rank && chunk[0] && chunk[1]) {
        ArrayShape piece = {shape.type, shape.rank, {(int64_t)chunk[0], (int64_t)chunk[1]}};
        hsize_t pieces = divide_up(shape.extent[0], piece.extent[0]) * divide_up(shape.extent[1], piece.extent[1]);
        hsize_t fletcher = H5Pget_nfilters(creation) > 0 ? 4 : 0;
        whole = H5Dget_storage_size(dataset) == pieces * (array_bytes(piece) + fletcher);
    }
    hdf_close(creation);
    return whole;
}

static int read_values(ArrayWalk *reading, const char *name, hid_t dataset, hid_t type, hid_t space) {
    Error *error = reading->error;
    ArrayShape shape;
    if (!read_shape(type, space, &shape)) return REFUSE(error, "%s has a type or shape that no checkpoint has", name);
    double bytes = (double)array_bytes(scalar_of(shape.type)) * (double)shape.extent[0] * (double)shape.extent[1];
    if (bytes > (double)reading->room || reading->arrays->count == MOST_ARRAYS)
        return REFUSE(error, "the file is corrupted (%s claims more than the file can hold)", name);
    reading->room -= array_bytes(shape);
    if (!stored_whole(dataset, shape)) return REFUSE(error, "the file is corrupted (%s is not stored whole)", name);

    TRY(arrays_add(reading->arrays, NULL, name, shape, NULL, error));
    Array *array = &reading->arrays->items[reading->arrays->count - 1];
    if (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array->data) < 0)
        return REFUSE(error, "the file is corrupted (%s: %s)", name, hdf_cause());
    if (shape.type == ARRAY_TEXT) array->shape.extent[0] = (int64_t)strlen(array->data);
    return STATUS_OK;
}

static int read_object(ArrayWalk *reading, hid_t root, const char *name) {
    hid_t object = H5Oopen(root, name, H5P_DEFAULT);
    if (object < 0) return corrupted(reading->error);
    int status = STATUS_OK;
    if (H5Iget_type(object) == H5I_DATASET) {
        hid_t type = H5Dget_type(object), space = H5Dget_space(object);
        status = read_values(reading, name, object, type, space);
        hdf_close(space);
        hdf_close(type);
    }
    hdf_close(object);
    return status;
}

static herr_t visit(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    ArrayWalk *reading = context;
    if (link->type != H5L_TYPE_HARD)
        reading->status = REFUSE(reading->error, "%s is a link, which no checkpoint has", name);
    else if (!strncmp(name, reading->prefix, strlen(reading->prefix)))
        reading->status = read_object(reading, root, name);
    return reading->status; // above zero ends the walk
}

static int read_contents(ArrayWalk *reading, hid_t file, const char *kind) {
    TRY(check_labels(file, kind, &reading->labels, reading->error));
    reading->has_checksum = H5Aexists(file, "checksum") != 0;
    if (reading->has_checksum && !read_attribute(file, "checksum", H5T_NATIVE_UINT64, &reading->checksum))
        return corrupted(reading->error);
    if (H5Fget_filesize(file, &reading->room) < 0 || H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, visit, reading) < 0)
        return corrupted(reading->error);
    return reading->status;
}

static int read_file(ArrayWalk *reading, const char *path, const char *kind) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 10, 7) && (H5_VERSION_LE(1, 10, 99) || H5_VERSION_GE(1, 12, 1))
    H5Pset_file_locking(access, false, true); // a checkpoint is never changed in place
#endif
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    hdf_close(access);
    if (file < 0 && strstr(hdf_cause(), "truncated")) return REFUSE(reading->error, "the file is truncated");
    if (file < 0) return REFUSE(reading->error, "the file is truncated or corrupted (%s)", hdf_cause());
    int status = read_contents(reading, file, kind);
    hdf_close(file);
    return status;
}

// HDF5's own words for these cases are obscure.
static int check_signature(const char *path, Error *error) {
    static const char SIGNATURE[] = "\211HDF\r\n\032\n";
    char start[sizeof SIGNATURE - 1];
    FILE *file = fopen(path, "rb");
    if (!file) return REFUSE(error, "%s", strerror(errno));
    size_t size = fread(start, 1, sizeof start, file);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause) return REFUSE(error, "%s", strerror(cause));
    if (memcmp(start, SIGNATURE, size) != 0) return REFUSE(error, "this is not an HDF5 file, so not a checkpoint");
    return size < sizeof start ? REFUSE(error, "the file is truncated") : STATUS_OK;
}

int checkpoint_peek(const char *path, const char *kind, const char *prefix, ArrayList *arrays, CheckpointLabels *labels,
                    Error *error) {
    ArrayWalk reading = {.prefix = prefix, .arrays = arrays, .error = error};
    int status = check_signature(path, error);
    if (!status) {
        hdf_enter();
        status = read_file(&reading, path, kind);
        hdf_leave();
    }
    if (!status && !*prefix && reading.has_checksum && reading.checksum != checkpoint_hash(arrays, ""))
        status = REFUSE(error, "the file is corrupted or was edited (its arrays do not match its checksum)");
    if (status) {
        error_prefix(error, "%s", path);
        arrays_free(arrays);
    }
    if (labels) *labels = reading.labels;
    return status;
}

int checkpoint_read(const char *path, const char *kind, ArrayList *arrays, Error *error) {
    return checkpoint_peek(path, kind, "", arrays, NULL, error);
}
