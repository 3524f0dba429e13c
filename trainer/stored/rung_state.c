// A ladder has over a thousand arrays, each of which costs HDF5 time and room, and three networks that are nearly
// alike.
//
//   the pack    a PackHead; then one zlib stream; then zeros
//   the stream  an ArrayHead for each array, in the order of their names; then their data, each padded to whole words
//               of 8 bytes. It has every word's first byte, then every word's second, and so on, which brings the
//               exponents together
//   a network   of LIKENESSES is stored XOR the one that it is like
//
// Numbers are little-endian, as on every machine that the program supports.
#include "trainer/stored/rung_state.h"

#include "kernels/maths/maths.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { WORD_BYTES = 8, NAME_BYTES = sizeof(Array){0}.name, MOST_ARRAYS = 65536 };
enum { MOST_INFLATION = 1032, STREAM_PIECE = 1 << 30 }; // deflate's own limit; what zlib's counts can hold

typedef struct {
    int64_t arrays, bytes; // in the stream, once it is inflated
} PackHead;

typedef struct {
    char name[NAME_BYTES];
    int64_t type, rank, extent[2];
} ArrayHead;
_Static_assert(sizeof(ArrayHead) == 128, "it is part of the file format");

// Each is restored after the one that it is like.
static const struct {
    const char *group, *like;
} LIKENESSES[] = {{"target/", "weights/"}, {"best/weights/", "target/"}};

static bool in_group(const Array *array, const char *group) { return !strncmp(array->name, group, strlen(group)); }

bool rung_state_takes(const Array *array) {
    static const char *const GROUPS[] = {"adam_m/", "adam_v/", "best/", "env/", "isv/", "target/", "weights/"};
    for (int i = 0; i < COUNT_OF(GROUPS); i++)
        if (in_group(array, GROUPS[i])) return true;
    return false;
}

static size_t padded_bytes(ArrayShape shape) { return (size_t)round_up((int64_t)array_bytes(shape), WORD_BYTES); }

// `bytes` are that array's, or a copy of them. A second call undoes the first.
static void toggle_likeness(const ArrayList *arrays, const Array *array, int likeness, uint8_t *bytes) {
    if (!in_group(array, LIKENESSES[likeness].group)) return;
    char name[2 * NAME_BYTES];
    snprintf(name, sizeof name, "%s%s", LIKENESSES[likeness].like, array->name + strlen(LIKENESSES[likeness].group));
    const Array *like = arrays_find(arrays, NULL, name);
    size_t size = array_bytes(array->shape);
    if (!like || array_bytes(like->shape) != size) return;
    const uint8_t *other = like->data;
    for (size_t i = 0; i < size; i++) bytes[i] ^= other[i];
}

static void to_planes(const uint8_t *restrict words, size_t count, uint8_t *restrict planes) {
    for (size_t byte = 0; byte < WORD_BYTES; byte++)
        for (size_t word = 0; word < count; word++) planes[byte * count + word] = words[word * WORD_BYTES + byte];
}

static void from_planes(const uint8_t *restrict planes, size_t count, uint8_t *restrict words) {
    for (size_t word = 0; word < count; word++)
        for (size_t byte = 0; byte < WORD_BYTES; byte++) words[word * WORD_BYTES + byte] = planes[byte * count + word];
}

// Runs deflate or inflate to the stream's end. Returns the bytes that it gave, or 0 where it failed.
static size_t pump(z_stream *stream, bool deflating, uint8_t *from, size_t size, uint8_t *to, size_t room) {
    stream->next_in = from;
    stream->next_out = to;
    int result = Z_OK;
    while (result == Z_OK) {
        int64_t left = from + size - stream->next_in;
        stream->avail_in = (uInt)least(left, STREAM_PIECE);
        stream->avail_out = (uInt)least(to + room - stream->next_out, STREAM_PIECE);
        result = deflating ? deflate(stream, left > STREAM_PIECE ? Z_NO_FLUSH : Z_FINISH) : inflate(stream, Z_NO_FLUSH);
    }
    return result == Z_STREAM_END ? (size_t)(stream->next_out - to) : 0;
}

static int by_name(const void *a, const void *b) { return strcmp(((const Array *)a)->name, ((const Array *)b)->name); }

static void lay_out(const ArrayList *arrays, const Array *taken, int64_t count, uint8_t *words) {
    uint8_t *data = words + (size_t)count * sizeof(ArrayHead);
    for (const Array *array = taken; array < taken + count; array++, words += sizeof(ArrayHead)) {
        ArrayShape shape = array->shape;
        ArrayHead head = {.type = shape.type, .rank = shape.rank, .extent = {1, 1}};
        memcpy(head.name, array->name, strlen(array->name));
        for (int axis = 0; axis < shape.rank; axis++) head.extent[axis] = shape.extent[axis];
        memcpy(words, &head, sizeof head);
        memcpy(data, array->data, array_bytes(shape));
        for (int likeness = 0; likeness < COUNT_OF(LIKENESSES); likeness++)
            toggle_likeness(arrays, array, likeness, data);
        data += padded_bytes(shape);
    }
}

// Floats seldom repeat, so only runs of one byte are looked for, which is several times as fast.
static bool deflate_planes(PackHead head, uint8_t *planes, Array *packed) {
    enum { WINDOW_BITS = 15, MEMORY_LEVEL = 8, SLACK_BYTES = 1024 };
    size_t bytes = (size_t)head.bytes, room = bytes + bytes / 8 + SLACK_BYTES;
    uint8_t *start = packed->data = calloc(sizeof head + room + WORD_BYTES, 1);
    z_stream stream = {0};
    if (!start || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL, Z_RLE) != Z_OK)
        return false;
    memcpy(start, &head, sizeof head);
    size_t size = pump(&stream, true, planes, bytes, start + sizeof head, room);
    deflateEnd(&stream);
    packed->shape = vector_of(ARRAY_I64, divide_up((int64_t)(sizeof head + size), WORD_BYTES));
    return size > 0;
}

int rung_state_pack(const ArrayList *arrays, Array *packed, Error *error) {
    *packed = (Array){.name = PACKED_RUNGS};
    Array *taken = calloc((size_t)arrays->count, sizeof *taken);
    if (!taken) return FAIL(error, "out of memory");
    PackHead head = {0, 0};
    for (const Array *array = arrays->items; array < arrays->items + arrays->count; array++) {
        if (!rung_state_takes(array)) continue;
        taken[head.arrays++] = *array;
        head.bytes += (int64_t)(sizeof(ArrayHead) + padded_bytes(array->shape));
    }
    qsort(taken, (size_t)head.arrays, sizeof *taken, by_name);
    uint8_t *words = calloc((size_t)head.bytes + 1, 1), *planes = malloc((size_t)head.bytes + 1);
    bool done = words && planes;
    if (done) lay_out(arrays, taken, head.arrays, words);
    if (done) to_planes(words, (size_t)head.bytes / WORD_BYTES, planes);
    free(words);
    done = done && deflate_planes(head, planes, packed);
    free(planes);
    free(taken);
    return done ? STATUS_OK : FAIL(error, "out of memory");
}

static int corrupted(Error *error) {
    return REFUSE(error, "the file is corrupted (" PACKED_RUNGS " is no ladder's state)");
}

// Whether it is the head of an array with at most `room` bytes.
static bool read_shape(const ArrayHead *head, int64_t room, ArrayShape *shape) {
    if (head->name[NAME_BYTES - 1] || head->type < 0 || head->type > ARRAY_TEXT || head->rank < 0 || head->rank > 2)
        return false;
    for (int axis = 0; axis < 2; axis++)
        if (head->extent[axis] < 0 || (axis >= head->rank && head->extent[axis] != 1)) return false;
    if ((double)head->extent[0] * (double)head->extent[1] > (double)room) return false;
    *shape = (ArrayShape){(ArrayType)head->type, (int)head->rank, {head->extent[0], head->extent[1]}};
    return padded_bytes(*shape) <= (size_t)room;
}

static int add_arrays(PackHead pack, const uint8_t *words, ArrayList *arrays, Error *error) {
    const uint8_t *data = words + (size_t)pack.arrays * sizeof(ArrayHead), *end = words + pack.bytes;
    int first = arrays->count;
    for (int64_t i = 0; i < pack.arrays; i++, words += sizeof(ArrayHead)) {
        ArrayHead head;
        ArrayShape shape;
        memcpy(&head, words, sizeof head);
        if (!read_shape(&head, end - data, &shape)) return corrupted(error);
        TRY(arrays_add(arrays, NULL, head.name, shape, data, error));
        data += padded_bytes(shape);
    }
    for (int likeness = 0; likeness < COUNT_OF(LIKENESSES); likeness++)
        for (const Array *array = arrays->items + first; array < arrays->items + arrays->count; array++)
            toggle_likeness(arrays, array, likeness, array->data);
    return data == end ? STATUS_OK : corrupted(error);
}

static int inflate_planes(uint8_t *from, size_t size, uint8_t *planes, size_t bytes, Error *error) {
    z_stream stream = {0};
    if (inflateInit(&stream) != Z_OK) return FAIL(error, "out of memory");
    bool whole = pump(&stream, false, from, size, planes, bytes) == bytes;
    inflateEnd(&stream);
    return whole ? STATUS_OK : corrupted(error);
}

int rung_state_unpack(ArrayList *arrays, Error *error) {
    const Array *packed = arrays_find(arrays, NULL, PACKED_RUNGS);
    PackHead head;
    size_t size = array_bytes(packed->shape);
    if (size < sizeof head) return corrupted(error);
    memcpy(&head, packed->data, sizeof head);
    if (head.arrays < 1 || head.arrays > MOST_ARRAYS || head.bytes < head.arrays * (int64_t)sizeof(ArrayHead) ||
        head.bytes % WORD_BYTES || head.bytes / MOST_INFLATION > (int64_t)size)
        return corrupted(error);
    size_t bytes = (size_t)head.bytes;
    uint8_t *planes = calloc(bytes, 1), *words = calloc(bytes, 1), *stream = (uint8_t *)packed->data + sizeof head;
    int status = planes && words ? inflate_planes(stream, size - sizeof head, planes, bytes, error)
                                 : FAIL(error, "out of memory");
    if (!status) from_planes(planes, bytes / WORD_BYTES, words);
    free(planes);
    if (!status) status = add_arrays(head, words, arrays, error);
    free(words);
    return status;
}
