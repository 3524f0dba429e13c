// Three buffers in a row: `packed` holds gzip, `wide` holds UTF-16, and `text` holds lines. The first two are passed
// over where the input needs neither.
#include "env/bars/csv/source.h"
#include "base/system/system.h"
#include "env/bars/bars.h"
#include "env/bars/csv/formats.h"

#include <stdlib.h>
#include <zlib.h>

enum { CHUNK = 65536, TEXT_BYTES = 4 * CHUNK, MOST_LINES = 1000000000, MOST_JOINED_LINES = 32 };
// Bars shrink 3 to 40 times under gzip, and the endless repetition of a few rows 300 to 1000 times.
enum { MOST_EXPANSION = 200, FREE_EXPANSION = 64 << 20 };

typedef enum { NARROW, UTF16_LITTLE, UTF16_BIG } Encoding;

struct TextStream {
    int handle; // -1 for memory
    const unsigned char *memory;
    size_t memory_left;
    int (*idle)(void *context, Error *error);
    void *idle_context;
    bool started, drained, ended; // the start has been looked at; the input has no more; nor has the text

    bool gzip, inside_member;
    z_stream zip; // its next_in and avail_in are the unread part of `packed`, gzip or not
    uint64_t bytes_in, bytes_out;

    Encoding encoding;
    size_t wide_size;

    size_t begin, end; // the unread part of `text`
    size_t no_lf;      // text[begin, no_lf) is known to hold no LF
    bool after_cr;     // so that an LF which comes next ends no line
    uint32_t lines;

    unsigned char packed[CHUNK], wide[CHUNK];
    char text[TEXT_BYTES], joined[MOST_LINE_BYTES];
};

int source_open_memory(const void *bytes, size_t size, TextStream **source, Error *error) {
    if (!(*source = calloc(1, sizeof **source))) return FAIL(error, "out of memory for reading bars");
    (*source)->handle = -1;
    (*source)->memory = bytes;
    (*source)->memory_left = size;
    return STATUS_OK;
}

int source_open_path(const char *path, TextStream **source, Error *error) {
    TRY(source_open_memory(NULL, 0, source, error));
    return system_input_open(path, &(*source)->handle, error);
}

void source_when_idle(TextStream *source, int (*idle)(void *context, Error *error), void *context) {
    source->idle = idle;
    source->idle_context = context;
}

void source_close(TextStream *source) {
    if (source && source->handle >= 0) system_input_close(source->handle);
    if (source && source->gzip) inflateEnd(&source->zip);
    free(source);
}

static int read_input(TextStream *source, unsigned char *to, size_t room, size_t *got, Error *error) {
    *got = 0;
    if (source->drained) return STATUS_OK;
    if (source->handle >= 0) {
        if (source->idle && !system_input_ready(source->handle)) TRY(source->idle(source->idle_context, error));
        TRY(system_input_read(source->handle, to, room, got, error));
    } else if (source->memory_left) {
        *got = room < source->memory_left ? room : source->memory_left;
        memcpy(to, source->memory, *got);
        source->memory += *got;
        source->memory_left -= *got;
    }
    source->drained = !*got;
    source->bytes_in += *got;
    return STATUS_OK;
}

static int read_gzip(TextStream *source, unsigned char *to, size_t room, size_t *got, Error *error) {
    z_stream *zip = &source->zip;
    zip->next_out = to;
    zip->avail_out = (uInt)room;
    for (*got = 0;;) {
        // Members may follow one another, with zeros as padding.
        while (!source->inside_member && zip->avail_in && !*zip->next_in) {
            zip->next_in++;
            zip->avail_in--;
        }
        if (zip->avail_in) source->inside_member = true;
        int result = source->inside_member ? inflate(zip, Z_NO_FLUSH) : Z_OK;
        if (result == Z_STREAM_END) {
            source->inside_member = false;
            result = inflateReset(zip);
        }
        if (result != Z_OK && result != Z_BUF_ERROR)
            return REFUSE(error, "the gzip data is damaged: %s", zip->msg ? zip->msg : zError(result));
        if ((*got = room - zip->avail_out)) break;
        if (zip->avail_in) continue;
        size_t size = 0;
        TRY(read_input(source, source->packed, CHUNK, &size, error));
        if (!size) return source->inside_member ? REFUSE(error, "the gzip data is cut short (truncated)") : STATUS_OK;
        zip->next_in = source->packed;
        zip->avail_in = (uInt)size;
    }
    source->bytes_out += *got;
    if (source->bytes_out > FREE_EXPANSION && source->bytes_out / MOST_EXPANSION > source->bytes_in - zip->avail_in)
        return REFUSE(error, "the gzip data expands past the limit of %d times its size", MOST_EXPANSION);
    return STATUS_OK;
}

// The next of the file's own bytes. None means the end.
static int read_plain(TextStream *source, unsigned char *to, size_t room, size_t *got, Error *error) {
    if (source->gzip) return read_gzip(source, to, room, got, error);
    if (!source->zip.avail_in) return read_input(source, to, room, got, error);
    *got = room < source->zip.avail_in ? room : source->zip.avail_in;
    memcpy(to, source->zip.next_in, *got);
    source->zip.next_in += *got;
    source->zip.avail_in -= (uInt)*got;
    return STATUS_OK;
}

// Moves `wide` into `text`. Each half of a surrogate pair becomes a question mark: no number or name needs one.
static void decode_wide(TextStream *source) {
    if (source->encoding == NARROW) {
        memcpy(source->text + source->end, source->wide, source->wide_size);
        source->end += source->wide_size;
        source->wide_size = 0;
        return;
    }
    unsigned char *out = (unsigned char *)source->text + source->end;
    size_t at = 0, high = source->encoding == UTF16_LITTLE;
    for (; at + 1 < source->wide_size; at += 2) {
        unsigned unit = (unsigned)source->wide[at + high] << 8U | source->wide[at + 1 - high];
        if (unit >= 0xD800 && unit < 0xE000) unit = '?';
        if (unit >= 0x800) {
            *out++ = 0xE0U | unit >> 12U;
            *out++ = 0x80U | (unit >> 6U & 0x3FU);
        } else if (unit >= 0x80)
            *out++ = 0xC0U | unit >> 6U;
        *out++ = unit < 0x80 ? unit : 0x80U | (unit & 0x3FU);
    }
    source->end = (size_t)((char *)out - source->text);
    if ((source->wide_size -= at)) source->wide[0] = source->wide[at];
}

static int choose_encoding(TextStream *source, Error *error) {
    const unsigned char *bytes = source->wide;
    size_t size = source->wide_size < 512 ? source->wide_size : 512, zeros[2] = {0}, controls = 0;
    for (size_t i = 0; i < size; i++) {
        zeros[i % 2] += !bytes[i];
        controls += bytes[i] && bytes[i] < '\t';
    }
    bool little = size >= 2 && bytes[0] == 0xFF && bytes[1] == 0xFE,
         big = size >= 2 && bytes[0] == 0xFE && bytes[1] == 0xFF;
    if (!little && !big && !controls) {
        little = zeros[1] > size / 4 && !zeros[0];
        big = zeros[0] > size / 4 && !zeros[1];
    }
    if (little || big)
        source->encoding = little ? UTF16_LITTLE : UTF16_BIG;
    else if (controls + zeros[0] + zeros[1] > size / 64)
        return REFUSE(error, "this is a binary file of an unknown format, not a text table of bars: export it as CSV");
    return STATUS_OK;
}

static int start(TextStream *source, Error *error) {
    size_t size = 0, got = 1;
    for (; got && size < 2; size += got) TRY(read_input(source, source->packed + size, CHUNK - size, &got, error));
    source->zip.next_in = source->packed;
    source->zip.avail_in = (uInt)size;
    if (size >= 2 && source->packed[0] == 0x1F && source->packed[1] == 0x8B) {
        if (inflateInit2(&source->zip, 16 + MAX_WBITS) != Z_OK) return FAIL(error, "out of memory for gzip");
        source->gzip = true;
    }
    // No bar is shorter than this, so a pipe is not kept waiting.
    for (got = 1; got && source->wide_size < 12; source->wide_size += got)
        TRY(read_plain(source, source->wide + source->wide_size, CHUNK - source->wide_size, &got, error));
    TRY(formats_refuse_other(source->wide, source->wide_size, error));
    TRY(choose_encoding(source, error));
    decode_wide(source);
    source->started = true;
    return STATUS_OK;
}

// Keeps the unread text, which is at most a line, and adds to it.
static int refill(TextStream *source, Error *error) {
    memmove(source->text, source->text + source->begin, source->end - source->begin);
    source->end -= source->begin;
    source->no_lf = source->end;
    source->begin = 0;
    size_t got = 0;
    if (source->encoding == NARROW) {
        TRY(read_plain(source, (unsigned char *)source->text + source->end, TEXT_BYTES - source->end, &got, error));
        source->end += got;
    } else {
        TRY(read_plain(source, source->wide + source->wide_size, CHUNK - source->wide_size, &got, error));
        source->wide_size += got;
        decode_wide(source);
    }
    source->ended = !got;
    return STATUS_OK;
}

// Where the first CR or LF of the unread text is, or its end.
static size_t find_line_end(TextStream *source) {
    if (source->after_cr && source->begin < source->end) {
        source->begin += source->text[source->begin] == '\n';
        source->after_cr = false;
    }
    if (source->no_lf < source->begin) source->no_lf = source->begin;
    const char *lf = memchr(source->text + source->no_lf, '\n', source->end - source->no_lf);
    source->no_lf = lf ? (size_t)(lf - source->text) : source->end;
    const char *cr = memchr(source->text + source->begin, '\r', source->no_lf - source->begin);
    return cr ? (size_t)(cr - source->text) : source->no_lf;
}

static int next_physical(TextStream *source, Line *line, Error *error) {
    *line = (Line){.number = source->lines + 1};
    for (;;) {
        size_t stop = find_line_end(source);
        if (stop - source->begin > MOST_LINE_BYTES) return REFUSE(error, "the line is longer than the limit of 64 KiB");
        if (stop == source->end && !source->ended) {
            TRY(refill(source, error));
            continue;
        }
        if (source->begin == source->end) return STATUS_OK;
        if (++source->lines > MOST_LINES) return REFUSE(error, "more lines than the limit of %d", MOST_LINES);
        line->text = (Span){source->text + source->begin, source->text + stop};
        line->unfinished = stop == source->end;
        source->after_cr = !line->unfinished && source->text[stop] == '\r';
        source->begin = stop + !line->unfinished;
        // Files that were joined with cat have a byte-order mark at the start of each.
        while (span_take(&line->text, "\xEF\xBB\xBF")) {
        }
        return STATUS_OK;
    }
}

// Whether the text ends inside a quoted cell. A quote in the middle of a cell, as in 5" disk, opens none.
static bool ends_in_quotes(Span text, bool inside) {
    for (const char *at = text.at; (at = memchr(at, '"', (size_t)(text.end - at))); at++)
        inside = !inside && (at == text.at || (at[-1] && strchr(",;\t|\"", at[-1])));
    return inside;
}

static int join_quoted_lines(TextStream *source, Line *line, Error *error) {
    Line part = *line;
    size_t size = 0;
    for (int parts = 0; part.text.at && parts < MOST_JOINED_LINES; parts++) {
        size_t length = (size_t)span_length(part.text);
        if (size + length >= MOST_LINE_BYTES) break;
        memcpy(source->joined + size, part.text.at, length);
        size += length;
        if (parts && !ends_in_quotes(part.text, true)) {
            line->text = (Span){source->joined, source->joined + size};
            return STATUS_OK;
        }
        source->joined[size++] = ' ';
        TRY(next_physical(source, &part, error));
    }
    return REFUSE(error, "a quote opens here and is never closed");
}

// A spreadsheet that expected another separator saves each whole line as one quoted cell.
static void unwrap(TextStream *source, Line *line) {
    Span text = line->text;
    if (span_length(text) < 2 || text.end[-1] != '"') return;
    for (const char *at = text.at + 1; at < text.end - 1; at++)
        if (*at == '"' && (*++at != '"' || at == text.end - 1)) return;
    char *out = source->joined;
    for (const char *at = text.at + 1; at < text.end - 1; at++) {
        *out++ = *at;
        at += *at == '"';
    }
    line->text = (Span){source->joined, out};
}

int source_next(TextStream *source, Line *line, Error *error) {
    line->number = 0;
    if (!source->started) TRY(start(source, error));
    TRY(next_physical(source, line, error));
    if (span_empty(line->text)) return STATUS_OK;
    if (ends_in_quotes(line->text, false)) return join_quoted_lines(source, line, error);
    if (*line->text.at == '"') unwrap(source, line);
    return STATUS_OK;
}
