#include "env/bars/csv/cells.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BLOCK = 16 };

// No-break, narrow no-break, thin, ideographic and zero-width spaces, and the marks of writing direction.
static const char *const SPACES[] = {
    " ",           "\t", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE3\x80\x80", "\xE2\x80\x8B", "\xE2\x80\x8E",
    "\xE2\x80\x8F"};

static bool may_be_space(char c) { return (unsigned char)(c - '!') > '~' - '!'; }

bool span_take_space(Span *span) {
    if (span_empty(*span) || !may_be_space(*span->at)) return false;
    for (int i = 0; i < COUNT_OF(SPACES); i++)
        if (span_take(span, SPACES[i])) return true;
    return false;
}

static bool take_last_space(Span *span) {
    if (span_empty(*span) || !may_be_space(span->end[-1])) return false;
    // Zeros pad a fixed-width export, and Ctrl-Z ends files from DOS.
    if (!span->end[-1] || span->end[-1] == '\x1A') {
        span->end--;
        return true;
    }
    for (int i = 0; i < COUNT_OF(SPACES); i++)
        if (span_take_last(span, SPACES[i])) return true;
    return false;
}

Span span_trim(Span span) {
    while (span_take_space(&span) || take_last_space(&span)) {
    }
    return span;
}

bool span_has_digit(Span span) {
    while (span.at < span.end && !is_digit(*span.at)) span.at++;
    return span.at < span.end;
}

bool span_same(Span a, Span b) {
    if (span_length(a) != span_length(b)) return false;
    while (a.at < a.end && lower(*a.at) == lower(*b.at)) {
        a.at++;
        b.at++;
    }
    return span_empty(a);
}

bool span_among(Span span, const char *words) {
    while (*words) {
        const char *end = words;
        while (*end && *end != ' ') end++;
        if (end - words == span_length(span) && span_same(span, (Span){words, end})) return true;
        words = end + (*end == ' ');
    }
    return false;
}

uint32_t span_hash(Span span) {
    uint32_t hash = 2166136261U; // FNV-1a
    for (; span.at < span.end; span.at++) hash = (hash ^ (unsigned char)lower(*span.at)) * 16777619U;
    return hash ? hash : 1;
}

Shown shown(Span span) {
    Shown out = {{0}};
    int room = (int)sizeof out.text - 4, length = span_length(span) < room ? span_length(span) : room;
    while (length > room - 3 && length < span_length(span) && ((unsigned char)span.at[length] & 0xC0U) == 0x80)
        length--;
    for (int i = 0; i < length; i++) {
        char c = span.at[i];
        out.text[i] = (char)(c == '\t' ? ' ' : (unsigned char)c < ' ' || c == 0x7F ? '?' : c);
    }
    if (length < span_length(span)) memcpy(out.text + length, "...", 4);
    return out;
}

static const char *next_separator(const char *at, const char *end, char separator) {
    if (separator == ' ') {
        while (at < end && *at != ' ' && *at != '\t') at++;
        return at;
    }
    const char *found = memchr(at, separator, (size_t)(end - at));
    return found ? found : end;
}

// The quoted cell that starts at `at`, if one does, and where it ends. Excel writes ="007" to keep a cell as text.
static const char *quoted_cell(const char *at, const char *end, char separator, Span *cell) {
    while (at < end && *at == ' ') at++;
    if (at < end && *at == '=') at++;
    if (at == end || *at != '"') return NULL;
    const char *inside = ++at;
    while ((at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end && at[1] == '"') at += 2;
    if (!at) return NULL;
    const char *stop = next_separator(at + 1, end, separator);
    if (!span_empty(span_trim((Span){at + 1, stop}))) return NULL;
    *cell = (Span){inside, at};
    return stop;
}

static inline Span bare(Span cell) {
    if (span_empty(cell) || (is_digit(*cell.at) && is_digit(cell.end[-1]))) return cell;
    cell = span_trim(cell);
    if (span_take(&cell, "'")) span_take_last(&cell, "'");
    return cell;
}

// Bit i is set where at[i] is the separator, for the next 16 bytes. Cells are too short for a memchr each to pay.
static inline unsigned separators_in(const char *at, char separator) {
#ifdef __SSE2__
    __m128i bytes = _mm_loadu_si128((const __m128i *)at);
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(separator)));
#else
    unsigned found = 0;
    for (unsigned i = 0; i < BLOCK; i++) found |= (unsigned)(at[i] == separator) << i;
    return found;
#endif
}

static inline int lowest_bit(unsigned bits) {
#ifdef __GNUC__
    return __builtin_ctz(bits);
#else
    int at = 0;
    while (!(bits >> at & 1U)) at++;
    return at;
#endif
}

// For a line without quotes, of BLOCK to MOST_CELLS - 1 bytes. The last block overlaps the one before.
static int split_plain(Span line, char separator, Span *cells) {
    int count = 0, length = span_length(line);
    const char *start = line.at;
    for (int at = 0; at < length; at += BLOCK) {
        int overlap = (int)most(at + BLOCK - length, 0);
        for (unsigned found = separators_in(line.at + at - overlap, separator) >> overlap; found; found &= found - 1) {
            const char *stop = line.at + at + lowest_bit(found);
            cells[count++] = bare((Span){start, stop});
            start = stop + 1;
        }
    }
    cells[count] = bare((Span){start, line.end});
    return count + 1;
}

int cells_split(Span line, char separator, Span *cells) {
    bool quotes = memchr(line.at, '"', (size_t)span_length(line));
    if (!quotes && separator != ' ' && span_length(line) >= BLOCK && span_length(line) < MOST_CELLS)
        return split_plain(line, separator, cells);
    for (int count = 0;;) {
        if (separator == ' ') line = span_trim(line);
        Span cell;
        const char *stop = quotes ? quoted_cell(line.at, line.end, separator, &cell) : NULL;
        if (!stop) {
            stop = next_separator(line.at, line.end, separator);
            cell = (Span){line.at, stop};
        }
        cells[count++] = bare(cell);
        if (stop == line.end || count == MOST_CELLS) return count;
        line.at = stop + 1;
    }
}

bool cell_is_missing(Span cell) {
    return span_empty(cell) || *cell.at == '#' ||
           span_among(cell, "null nan -nan na n/a n.a. n/d <na> none nil nat missing \\n - -- --- . ? – —");
}
