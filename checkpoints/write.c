// A file is built in memory and then written as plain bytes. So HDF5 never meets a full disk, which it cannot recover
// from, and the slow part holds no lock.
#include "base/system/system.h"
#include "checkpoints/hdf.h"

#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_BYTES = 1 << 19,
    COMPACT_BYTES = 8192,
    COMPACT_TEXT_BYTES = 32768,
    OVERHEAD_BYTES = 8192
}; // the last is generous for one array's header and index

static bool add_attribute(hid_t file, const char *name, hid_t type, const void *value) {
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool done = attribute >= 0 && H5Awrite(attribute, type, value) >= 0;
    hdf_close(attribute);
    hdf_close(space);
    return done;
}

static bool add_text_attribute(hid_t file, const char *name, const char *value) {
    hid_t type = hdf_text_type(strlen(value));
    bool done = add_attribute(file, name, type, value);
    hdf_close(type);
    return done;
}

// A checkpoint has hundreds of small arrays, and HDF5 serves one thread at a time: what they share is made once.
typedef struct {
    hid_t file, scalar;                 // the latter is a dataspace
    hid_t compact, contiguous, chunked; // how datasets are created
    hid_t grouping;                     // how groups are
    hid_t group;                        // the latest array's, which is open
    char group_name[sizeof(Array){0}.name];
} Writer;

static hid_t untimed_creation(hid_t kind) {
    hid_t creation = H5Pcreate(kind);
    if (H5Pset_obj_track_times(creation, false) >= 0) return creation;
    hdf_close(creation);
    return H5I_INVALID_HID;
}

// Groups that HDF5 makes along the way would carry the time.
static bool enter_group(Writer *writer, const char *name, size_t length) {
    if (writer->group >= 0 && strlen(writer->group_name) == length && !strncmp(writer->group_name, name, length))
        return true;
    hdf_close(writer->group);
    writer->group = length ? H5I_INVALID_HID : H5Gopen2(writer->file, "/", H5P_DEFAULT);
    *writer->group_name = 0;
    for (size_t end = 1; end <= length; end++) {
        if (name[end] != '/') continue;
        snprintf(writer->group_name, sizeof writer->group_name, "%.*s", (int)end, name);
        hdf_close(writer->group);
        writer->group = H5Lexists(writer->file, writer->group_name, H5P_DEFAULT) > 0
                            ? H5Gopen2(writer->file, writer->group_name, H5P_DEFAULT)
                            : H5Gcreate2(writer->file, writer->group_name, H5P_DEFAULT, writer->grouping, H5P_DEFAULT);
    }
    return writer->group >= 0;
}

// Only chunks can carry Fletcher's checksum. A small value goes in the dataset's header, which has one of its own.
static hid_t choose_layout(const Writer *writer, ArrayShape shape) {
    int64_t bytes = (int64_t)array_bytes(shape);
    if (bytes > 0 && bytes <= (shape.type == ARRAY_TEXT ? COMPACT_TEXT_BYTES : COMPACT_BYTES)) return writer->compact;
    if (shape.type == ARRAY_TEXT || bytes == 0) return writer->contiguous;
    hsize_t chunk[2] = {divide_up(shape.extent[0], divide_up(bytes, CHUNK_BYTES)), shape.extent[1]};
    return H5Pset_chunk(writer->chunked, shape.rank, chunk) >= 0 ? writer->chunked : H5I_INVALID_HID;
}

static bool add_dataset(Writer *writer, const Array *array) {
    const char *slash = strrchr(array->name, '/');
    if (!enter_group(writer, array->name, slash ? (size_t)(slash - array->name) : 0)) return false;
    ArrayShape shape = array->shape;
    bool text = shape.type == ARRAY_TEXT, scalar = text || !shape.rank;
    hsize_t extent[2] = {shape.extent[0], shape.extent[1]};
    hid_t type = text ? hdf_text_type(array_bytes(shape)) : hdf_number_type(shape.type);
    hid_t space = scalar ? writer->scalar : H5Screate_simple(shape.rank, extent, NULL);
    hid_t dataset = H5Dcreate2(writer->group, slash ? slash + 1 : array->name, type, space, H5P_DEFAULT,
                               choose_layout(writer, shape), H5P_DEFAULT);
    bool done = dataset >= 0 && H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, array->data) >= 0;
    if (dataset >= 0 && H5Dclose(dataset) < 0) done = false; // chunks are flushed here
    if (!scalar) hdf_close(space);
    if (text) hdf_close(type);
    return done;
}

static bool fill(hid_t file, const char *kind, const ArrayList *arrays, uint64_t checksum) {
    int64_t version = CHECKPOINT_VERSION;
    Writer writer = {.file = file,
                     .scalar = H5Screate(H5S_SCALAR),
                     .compact = untimed_creation(H5P_DATASET_CREATE),
                     .contiguous = untimed_creation(H5P_DATASET_CREATE),
                     .chunked = untimed_creation(H5P_DATASET_CREATE),
                     .grouping = untimed_creation(H5P_GROUP_CREATE),
                     .group = H5I_INVALID_HID};
    bool done = H5Pset_layout(writer.compact, H5D_COMPACT) >= 0 && H5Pset_fletcher32(writer.chunked) >= 0 &&
                add_text_attribute(file, "format", FORMAT_NAME) &&
                add_attribute(file, "format_version", H5T_NATIVE_INT64, &version) &&
                add_text_attribute(file, "kind", kind) && add_attribute(file, "checksum", H5T_NATIVE_UINT64, &checksum);
    for (int i = 0; i < arrays->count && done; i++) done = add_dataset(&writer, &arrays->items[i]);
    const hid_t handles[] = {writer.group,      writer.grouping, writer.chunked,
                             writer.contiguous, writer.compact,  writer.scalar};
    for (int i = 0; i < COUNT_OF(handles); i++) hdf_close(handles[i]);
    return done;
}

// The file's memory, which stays ours when HDF5 closes it. H5Fget_file_image would copy it, and in HDF5 1.10 spoils the
// superblock's checksum as it does.
typedef struct {
    void *bytes;
    size_t size, capacity;
} Image;

// Touching fresh pages takes longer than filling them, and needs no lock.
static bool reserve_image(Image *image, const ArrayList *arrays) {
    size_t size = OVERHEAD_BYTES;
    for (int i = 0; i < arrays->count; i++) size += array_bytes(arrays->items[i].shape) + OVERHEAD_BYTES;
    image->capacity = size + size / 64;
    image->bytes = system_take_pages(malloc(image->capacity), image->capacity, 1);
    return image->bytes != NULL;
}

static void *grow_image(void *bytes, size_t size, H5FD_file_image_op_t operation, void *context) {
    (void)bytes;
    (void)operation;
    Image *image = context;
    if (size <= image->capacity) return image->bytes;
    void *grown = realloc(image->bytes, size);
    if (grown) {
        image->bytes = grown;
        image->capacity = size;
    }
    return grown;
}

static herr_t keep_image(void *bytes, H5FD_file_image_op_t operation, void *image) {
    (void)bytes;
    (void)operation;
    (void)image;
    return 0;
}

static void *share_context(void *image) { return image; }

static herr_t keep_context(void *image) {
    (void)image;
    return 0;
}

// In the format of HDF5 1.8, the oldest whose metadata is checksummed. HDF5 first tries to open the name on disk, so
// it is one that cannot be opened.
static hid_t create_in_memory(Image *image) {
    H5FD_file_image_callbacks_t memory = {.image_realloc = grow_image,
                                          .image_free = keep_image,
                                          .udata_copy = share_context,
                                          .udata_free = keep_context,
                                          .udata = image};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_FILE_CREATE), file = H5I_INVALID_HID;
    if (H5Pset_fapl_core(access, CHUNK_BYTES, false) >= 0 && H5Pset_file_image_callbacks(access, &memory) >= 0 &&
        H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18) >= 0 &&
        H5Pset_obj_track_times(creation, false) >= 0)
        file = H5Fcreate("/", H5F_ACC_TRUNC, creation, access);
    hdf_close(creation);
    hdf_close(access);
    return file;
}

// As the superblock (of version 2) states it. Closing a file can shorten it, and only a file that ends just there is
// seen to be truncated by a cut of any length.
static size_t stated_size(const Image *image) {
    enum { END_ADDRESS_AT = 28 };
    uint64_t size = 0;
    for (int byte = 7; byte >= 0; byte--) size = size << 8U | ((const uint8_t *)image->bytes)[END_ADDRESS_AT + byte];
    return size;
}

static bool build_image(const char *kind, const ArrayList *arrays, uint64_t checksum, Image *image) {
    hid_t file = create_in_memory(image);
    if (file < 0) return false;
    bool filled = fill(file, kind, arrays, checksum);
    if (H5Fclose(file) < 0 || !filled) return false;
    image->size = stated_size(image);
    return image->size <= image->capacity;
}

int checkpoint_write(const char *path, const char *kind, const ArrayList *arrays, Error *error) {
    uint64_t checksum = checkpoint_hash(arrays, "");
    Image image = {0};
    if (!reserve_image(&image, arrays)) return FAIL(error, "cannot write %s: out of memory", path);
    hdf_enter();
    bool built = build_image(kind, arrays, checksum, &image);
    int status = built ? STATUS_OK : FAIL(error, "cannot write %s: %s", path, hdf_cause());
    hdf_leave();
    if (built) status = system_replace_file(path, image.bytes, image.size, error);
    free(image.bytes);
    return status;
}
