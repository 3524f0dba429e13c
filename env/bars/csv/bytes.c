#include "env/bars/csv/bytes.h"
#include "base/system/system.h"
#include "env/bars/csv/cells.h"
#include "env/bars/csv/formats.h"

#include <stdlib.h>
#include <zlib.h>

enum { PACKED_BYTES = 1 << 16, BLOCK_BYTES = 1 << 18, BLOCKS = 16, GZIP_FIRST = 0x1F, GZIP_SECOND = 0x8B };
// Bars shrink 3 to 40 times under gzip, and the endless repetition of a few rows 300 to 1000 times.
enum { MOST_EXPANSION = 200, FREE_EXPANSION = 64 << 20 };

// A ring of blocks between the thread that inflates and the reader. An empty block is the last, and `status` says why.
typedef struct {
    Thread *thread;
    Monitor *monitor;
    int64_t filled, emptied; // blocks so far, under the monitor
    bool unwanted;           // likewise
    size_t taken;            // of the reader's block
    int status;
    Error error;
    size_t size[BLOCKS];
    unsigned char block[BLOCKS][BLOCK_BYTES];
} ReadAhead;

struct ByteStream {
    int handle; // -1 for memory
    const unsigned char *memory;
    size_t memory_left;
    int (*idle)(void *context, Error *error);
    void *idle_context;
    bool started, drained;

    bool gzip, inside_member;
    z_stream zip; // its next_in and avail_in are the unread part of `packed`, gzip or not
    uint64_t bytes_in, bytes_out;
    ReadAhead *ahead;
    unsigned char packed[PACKED_BYTES];
};

int bytes_open_memory(const void *bytes, size_t size, ByteStream **stream, Error *error) {
    if (!(*stream = calloc(1, sizeof **stream))) return FAIL(error, "out of memory for reading bars");
    (*stream)->handle = -1;
    (*stream)->memory = bytes;
    (*stream)->memory_left = size;
    return STATUS_OK;
}

int bytes_open_path(const char *path, ByteStream **stream, Error *error) {
    TRY(bytes_open_memory(NULL, 0, stream, error));
    return system_input_open(path, &(*stream)->handle, error);
}

void bytes_when_idle(ByteStream *stream, int (*idle)(void *context, Error *error), void *context) {
    stream->idle = idle;
    stream->idle_context = context;
}

static int read_input(ByteStream *stream, unsigned char *to, size_t room, size_t *got, Error *error) {
    *got = 0;
    if (stream->drained) return STATUS_OK;
    if (stream->handle >= 0) {
        if (stream->idle && !system_input_ready(stream->handle)) TRY(stream->idle(stream->idle_context, error));
        TRY(system_input_read(stream->handle, to, room, got, error));
    } else if (stream->memory_left) {
        *got = room < stream->memory_left ? room : stream->memory_left;
        memcpy(to, stream->memory, *got);
        stream->memory += *got;
        stream->memory_left -= *got;
    }
    stream->drained = !*got;
    stream->bytes_in += *got;
    return STATUS_OK;
}

// Members may follow one another, with zeros as padding.
static int find_member(ByteStream *stream, Error *error) {
    z_stream *zip = &stream->zip;
    while (zip->avail_in && !*zip->next_in) {
        zip->next_in++;
        zip->avail_in--;
    }
    stream->inside_member = zip->avail_in;
    if (!zip->avail_in || (zip->next_in[0] == GZIP_FIRST && (zip->avail_in == 1 || zip->next_in[1] == GZIP_SECOND)))
        return STATUS_OK;
    char start[25] = "";
    for (uInt i = 0; i < zip->avail_in && i < sizeof start - 1; i++)
        start[i] = (char)(is_wide((char)zip->next_in[i]) || !zip->next_in[i] ? '?' : zip->next_in[i]);
    return REFUSE(error,
                  "trailing bytes follow the gzip data, which ends at byte %llu: '%s'. Were rows added to the "
                  "compressed file? Unpack it first, and add them to that",
                  (unsigned long long)(stream->bytes_in - zip->avail_in), shown(span_of(start)).text);
}

static int read_gzip(ByteStream *stream, unsigned char *to, size_t room, size_t *got, Error *error) {
    z_stream *zip = &stream->zip;
    zip->next_out = to;
    zip->avail_out = (uInt)room;
    for (*got = 0;;) {
        if (!stream->inside_member) TRY(find_member(stream, error));
        int result = stream->inside_member ? inflate(zip, Z_NO_FLUSH) : Z_OK;
        if (result == Z_STREAM_END) {
            stream->inside_member = false;
            result = inflateReset(zip);
        }
        if (result != Z_OK && result != Z_BUF_ERROR)
            return REFUSE(error, "the gzip data is damaged: %s", zip->msg ? zip->msg : zError(result));
        if ((*got = room - zip->avail_out)) break;
        if (zip->avail_in) continue;
        size_t size = 0;
        TRY(read_input(stream, stream->packed, PACKED_BYTES, &size, error));
        if (!size) return stream->inside_member ? REFUSE(error, "the gzip data is cut short (truncated)") : STATUS_OK;
        zip->next_in = stream->packed;
        zip->avail_in = (uInt)size;
    }
    stream->bytes_out += *got;
    if (stream->bytes_out > FREE_EXPANSION && stream->bytes_out / MOST_EXPANSION > stream->bytes_in - zip->avail_in)
        return REFUSE(error, "the gzip data expands past the limit of %d times its size", MOST_EXPANSION);
    return STATUS_OK;
}

static void inflate_ahead(void *context) {
    ByteStream *stream = context;
    ReadAhead *ahead = stream->ahead;
    for (bool more = true; more;) {
        int64_t slot = ahead->filled % BLOCKS;
        size_t got = 0;
        int status = read_gzip(stream, ahead->block[slot], BLOCK_BYTES, &got, &ahead->error);
        monitor_enter(ahead->monitor);
        ahead->size[slot] = status ? 0 : got;
        if (status) ahead->status = status;
        ahead->filled++;
        monitor_wake(ahead->monitor);
        while (ahead->filled - ahead->emptied == BLOCKS && !ahead->unwanted) monitor_wait(ahead->monitor);
        more = ahead->size[slot] && !ahead->unwanted;
        monitor_leave(ahead->monitor);
    }
}

static int read_inflated(ReadAhead *ahead, unsigned char *to, size_t room, size_t *got, Error *error) {
    monitor_enter(ahead->monitor);
    if (ahead->taken && ahead->taken == ahead->size[ahead->emptied % BLOCKS]) {
        ahead->emptied++;
        ahead->taken = 0;
        monitor_wake(ahead->monitor);
    }
    while (ahead->filled == ahead->emptied) monitor_wait(ahead->monitor);
    monitor_leave(ahead->monitor);
    int64_t slot = ahead->emptied % BLOCKS;
    size_t left = ahead->size[slot] - ahead->taken;
    *got = room < left ? room : left;
    memcpy(to, ahead->block[slot] + ahead->taken, *got);
    ahead->taken += *got;
    if (left || !ahead->status) return STATUS_OK;
    *error = ahead->error;
    return ahead->status;
}

static void end_read_ahead(ByteStream *stream) {
    ReadAhead *ahead = stream->ahead;
    if (ahead->thread) {
        monitor_enter(ahead->monitor);
        ahead->unwanted = true;
        monitor_wake(ahead->monitor);
        monitor_leave(ahead->monitor);
        system_thread_join(ahead->thread);
    }
    monitor_destroy(ahead->monitor);
    free(ahead);
    stream->ahead = NULL;
}

void bytes_read_ahead(ByteStream *stream) {
    if (!stream->gzip || stream->ahead || !(stream->ahead = calloc(1, sizeof *stream->ahead))) return;
    Error unused;
    if (monitor_create(&stream->ahead->monitor, &unused) ||
        system_thread_start(&stream->ahead->thread, inflate_ahead, stream, &unused))
        end_read_ahead(stream);
}

static int start(ByteStream *stream, Error *error) {
    size_t size = 0;
    for (size_t got = 1; got && size < 2; size += got)
        TRY(read_input(stream, stream->packed + size, PACKED_BYTES - size, &got, error));
    stream->started = true;
    const char *converter = getenv("TRAINER_CONVERTER");
    if (stream->handle >= 0 && converter && *converter && formats_convertible(stream->packed, size))
        return system_input_filter(&stream->handle, converter, error);
    stream->zip.next_in = stream->packed;
    stream->zip.avail_in = (uInt)size;
    if (size < 2 || stream->packed[0] != GZIP_FIRST || stream->packed[1] != GZIP_SECOND) return STATUS_OK;
    if (inflateInit2(&stream->zip, 16 + MAX_WBITS) != Z_OK) return FAIL(error, "out of memory for gzip");
    stream->gzip = true;
    return STATUS_OK;
}

int bytes_read(ByteStream *stream, void *to, size_t room, size_t *got, Error *error) {
    if (!stream->started) TRY(start(stream, error));
    if (stream->ahead) return read_inflated(stream->ahead, to, room, got, error);
    if (stream->gzip) return read_gzip(stream, to, room, got, error);
    if (!stream->zip.avail_in) return read_input(stream, to, room, got, error);
    *got = room < stream->zip.avail_in ? room : stream->zip.avail_in;
    memcpy(to, stream->zip.next_in, *got);
    stream->zip.next_in += *got;
    stream->zip.avail_in -= (uInt)*got;
    return STATUS_OK;
}

void bytes_close(ByteStream *stream) {
    if (!stream) return;
    if (stream->ahead) end_read_ahead(stream);
    if (stream->handle >= 0) system_input_close(stream->handle);
    if (stream->gzip) inflateEnd(&stream->zip);
    free(stream);
}
