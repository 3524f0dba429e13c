#include "env/bars/csv/source.h"
#include "base/text/encoding.h"
#include "env/bars/bars.h"
#include "env/bars/csv/formats.h"

#include <stdlib.h>

enum { CHUNK = 65536, MOST_LINES = 1000000000, MOST_JOINED_LINES = 32, SHORTEST_BAR = 12, JUDGED_BYTES = 512 };

struct TextStream {
    ByteStream *bytes, *owned;
    LineTaker *take;
    void *take_context;
    bool feed, started, ended;
    Decoder decoder;
    size_t raw_size; // bytes not yet decoded

    Text text;
    size_t begin;  // of its unread part
    size_t no_lf;  // the text from `begin` to here is known to hold no LF
    bool after_cr; // so that an LF which comes next ends no line
    bool overlong; // the line in hand has lost its start
    uint32_t lines;

    unsigned char raw[CHUNK];
    char joined[MOST_LINE_BYTES];
};

int source_open(ByteStream *bytes, bool feed, const char *encoding, TextStream **source, Error *error) {
    if (!(*source = calloc(1, sizeof **source))) return FAIL(error, "out of memory for reading bars");
    (*source)->bytes = bytes;
    (*source)->feed = feed;
    if (encoding && *encoding && !span_among(span_of(encoding), "utf-8 utf8 utf_8 utf-8-sig"))
        (*source)->decoder.name = encoding;
    return STATUS_OK;
}

int source_open_path(const char *path, TextStream **source, Error *error) {
    TRY(source_open(NULL, false, NULL, source, error));
    int status = bytes_open_path(path, &(*source)->owned, error);
    (*source)->bytes = (*source)->owned;
    return status;
}

void source_when_line(TextStream *source, LineTaker *take, void *context) {
    source->take = take;
    source->take_context = context;
}

bool source_is_foreign(const TextStream *source) { return source->decoder.foreign; }

void source_close(TextStream *source) {
    if (!source) return;
    bytes_close(source->owned);
    decoder_close(&source->decoder);
    text_free(&source->text);
    free(source);
}

// A feed is judged by its first line, since a later one may be garbled.
static size_t bytes_to_judge(const TextStream *source) {
    size_t size = source->raw_size < JUDGED_BYTES ? source->raw_size : JUDGED_BYTES;
    const unsigned char *end = source->feed ? memchr(source->raw, '\n', size) : NULL;
    return end && end - source->raw >= SHORTEST_BAR ? (size_t)(end - source->raw) : size;
}

static int choose_encoding(TextStream *source, Error *error) {
    const unsigned char *bytes = source->raw;
    size_t size = bytes_to_judge(source), zeros[2] = {0}, controls = 0;
    for (size_t i = 0; i < size; i++) {
        zeros[i % 2] += !bytes[i];
        controls += bytes[i] && bytes[i] < '\t';
    }
    bool little = size >= 2 && bytes[0] == 0xFF && bytes[1] == 0xFE;
    bool big = size >= 2 && bytes[0] == 0xFE && bytes[1] == 0xFF;
    if (source->decoder.name && !little && !big && (size < 3 || memcmp(bytes, "\xEF\xBB\xBF", 3) != 0)) {
        source->decoder.encoding = ENCODING_NAMED;
        return STATUS_OK;
    }
    if (!little && !big && !controls) {
        little = zeros[1] > size / 4 && !zeros[0];
        big = zeros[0] > size / 4 && !zeros[1];
    }
    source->decoder.encoding = little ? ENCODING_UTF16_LITTLE : big ? ENCODING_UTF16_BIG : ENCODING_UTF8_OR_WESTERN;
    if (!little && !big && controls + zeros[0] + zeros[1] > size / 64)
        return REFUSE(error, "this is a binary file of an unknown format, not a text table of bars: export it as CSV");
    return STATUS_OK;
}

static int read_raw(TextStream *source, Error *error) {
    size_t got = 0;
    TRY(bytes_read(source->bytes, source->raw + source->raw_size, CHUNK - source->raw_size, &got, error));
    source->raw_size += got;
    source->ended = !got;
    return STATUS_OK;
}

static int decode_raw(TextStream *source, Error *error) {
    // Half a unit at the end of UTF-16 is a line end that some other program added.
    Encoding encoding = source->decoder.encoding;
    if (source->ended && (encoding == ENCODING_UTF16_LITTLE || encoding == ENCODING_UTF16_BIG))
        source->raw_size -= source->raw_size % 2;
    size_t taken = 0;
    int status =
        decoder_add(&source->decoder, &source->text, source->raw, source->raw_size, !source->ended, &taken, error);
    if (status && encoding == ENCODING_NAMED) error_prefix(error, "data.encoding");
    TRY(status);
    source->raw_size -= taken;
    memmove(source->raw, source->raw + taken, source->raw_size);
    return text_check(&source->text, error);
}

static int start(TextStream *source, Error *error) {
    // Enough to tell the format by, but a feed is not kept waiting past a line's end.
    while (!source->ended && source->raw_size < SHORTEST_BAR &&
           !(source->take && memchr(source->raw, '\n', source->raw_size)))
        TRY(read_raw(source, error));
    TRY(formats_refuse_other(source->raw, source->raw_size, error));
    TRY(choose_encoding(source, error));
    source->started = true;
    text_add(&source->text, "");
    return decode_raw(source, error);
}

// Keeps the unread text, which is at most a line, and adds to it.
static int refill(TextStream *source, Error *error) {
    Text *text = &source->text;
    text->length -= source->begin;
    memmove(text->data, text->data + source->begin, text->length);
    source->no_lf = text->length;
    source->begin = 0;
    TRY(read_raw(source, error));
    return decode_raw(source, error);
}

// Where the first CR or LF of the unread text is, or its end.
static size_t find_line_end(TextStream *source) {
    const char *text = source->text.data;
    size_t end = source->text.length;
    if (source->after_cr && source->begin < end) {
        source->begin += text[source->begin] == '\n';
        source->after_cr = false;
    }
    if (source->no_lf < source->begin) source->no_lf = source->begin;
    const char *lf = memchr(text + source->no_lf, '\n', end - source->no_lf);
    source->no_lf = lf ? (size_t)(lf - text) : end;
    const char *cr = memchr(text + source->begin, '\r', source->no_lf - source->begin);
    return cr ? (size_t)(cr - text) : source->no_lf;
}

// A feed goes on after it. Each 64 KiB of a line without end is a fault of its own, so that the caller can give up.
static int refuse_long_line(TextStream *source, size_t stop, Line *line, Error *error) {
    source->begin = stop;
    source->overlong = true;
    line->skipped = source->feed;
    return REFUSE(error, "the line is longer than the limit of 64 KiB");
}

static int next_physical(TextStream *source, Line *line, Error *error) {
    for (;;) {
        *line = (Line){.number = source->lines + 1};
        size_t stop = find_line_end(source), end = source->text.length;
        if (stop - source->begin > MOST_LINE_BYTES) return refuse_long_line(source, stop, line, error);
        if (stop == end && !source->ended) {
            TRY(refill(source, error));
            continue;
        }
        if (source->begin == end) return STATUS_OK;
        if (++source->lines > MOST_LINES && !source->feed)
            return REFUSE(error, "more lines than the limit of %d", MOST_LINES);
        const char *text = source->text.data;
        line->text = (Span){text + (source->overlong ? stop : source->begin), text + stop};
        line->unfinished = stop == end;
        source->overlong = false;
        source->after_cr = !line->unfinished && text[stop] == '\r';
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
    // Only a feed's header may wait for the lines after it.
    line->skipped = source->feed && line->number > 1;
    for (int parts = 0; !line->skipped && part.text.at && parts < MOST_JOINED_LINES; parts++) {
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
    *line = (Line){0};
    if (!source->started) TRY(start(source, error));
    for (bool taken = true; taken;) {
        TRY(next_physical(source, line, error));
        if (span_empty(line->text)) return STATUS_OK;
        taken = false;
        if (source->take)
            TRY(source->take(source->take_context, line->text.at, (size_t)span_length(line->text), &taken, error));
    }
    if (ends_in_quotes(line->text, false)) return join_quoted_lines(source, line, error);
    if (*line->text.at == '"') unwrap(source, line);
    return STATUS_OK;
}
