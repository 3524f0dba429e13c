// Reading from files, pipes and the console. Windows cannot poll all of these, so a thread waits in the read.
#include "base/system/windows/win32.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>

enum { MOST_HANDLES = 8192, PIECE_BYTES = 65536, STOP_MILLISECONDS = 100, READY_MILLISECONDS = 20 };

// One read. The thread and the caller each own it, since an input may be closed while its thread still waits.
typedef struct {
    HANDLE input, thread;
    volatile LONG owners;
    DWORD got, taken;
    int cause;
    char bytes[PIECE_BYTES];
} Piece;

static Piece *pending[MOST_HANDLES];

static void let_go(Piece *piece) {
    if (InterlockedDecrement(&piece->owners)) return;
    CloseHandle(piece->input);
    free(piece);
}

static DWORD WINAPI fill(void *argument) {
    Piece *piece = argument;
    bool console = GetFileType(piece->input) == FILE_TYPE_CHAR;
    bool is_pipe = GetFileType(piece->input) == FILE_TYPE_PIPE, succeeded = false;
    // A read of no bytes from a pipe that is still open only says that the writer wrote none.
    do succeeded = ReadFile(piece->input, piece->bytes, PIECE_BYTES, &piece->got, NULL);
    while (succeeded && is_pipe && !piece->got && PeekNamedPipe(piece->input, NULL, 0, NULL, NULL, NULL));
    if (!succeeded && GetLastError() != ERROR_BROKEN_PIPE && GetLastError() != ERROR_HANDLE_EOF)
        piece->cause = last_cause();
    if (console && piece->got && *piece->bytes == '\x1A') piece->got = 0; // Ctrl-Z
    // Ctrl-C ends a console's read a moment before its handler runs.
    if (console && !piece->got) Sleep(STOP_MILLISECONDS);
    let_go(piece);
    return 0;
}

// NULL where no thread can be had.
static Piece *piece_of(int handle) {
    if (pending[handle]) return pending[handle];
    Piece *piece = calloc(1, sizeof *piece);
    HANDLE own = GetCurrentProcess(), input = (HANDLE)_get_osfhandle(handle);
    if (piece && DuplicateHandle(own, input, own, &piece->input, 0, FALSE, DUPLICATE_SAME_ACCESS)) {
        piece->owners = 2;
        piece->thread = CreateThread(NULL, 0, fill, piece, 0, NULL);
        if (piece->thread) pending[handle] = piece;
        if (!piece->thread) CloseHandle(piece->input);
    }
    if (!pending[handle]) free(piece);
    return pending[handle];
}

static void drop_piece(int handle) {
    if (!pending[handle]) return;
    CloseHandle(pending[handle]->thread);
    let_go(pending[handle]);
    pending[handle] = NULL;
}

int system_input_open(const char *path, int *handle, Error *error) {
    if (path && system_path_kind(path) == PATH_FOLDER)
        return REFUSE(error, "%s is a folder: name a file, or several as in '%s/*.csv'", path, path);
    WidePath wide = wide_path(path ? path : "");
    *handle = path ? _wopen(wide.text, _O_RDONLY | _O_BINARY | _O_NOINHERIT) : _dup(_fileno(stdin));
    if (*handle < 0) return REFUSE(error, "cannot read %s: %s", path ? path : "standard input", strerror(errno));
    return STATUS_OK;
}

static int stopped(Error *error) {
    error_set(error, "stopped by a signal");
    return STATUS_SIGNAL + system_stop_signal();
}

int system_input_read(int handle, void *bytes, size_t size, size_t *got, Error *error) {
    Piece *piece = piece_of(handle);
    if (!piece) return FAIL(error, "cannot read: no thread can be started");
    while (WaitForSingleObject(piece->thread, STOP_MILLISECONDS) == WAIT_TIMEOUT)
        if (system_stop_signal()) return stopped(error);
    if (system_stop_signal()) return stopped(error);
    int cause = piece->cause;
    *got = (size_t)least((int64_t)size, piece->got - piece->taken);
    memcpy(bytes, piece->bytes + piece->taken, *got);
    piece->taken += (DWORD)*got;
    if (piece->taken == piece->got) drop_piece(handle);
    return cause ? REFUSE(error, "cannot read: %s", strerror(cause)) : STATUS_OK;
}

bool system_input_ready(int handle) {
    const Piece *piece = piece_of(handle);
    return !piece || WaitForSingleObject(piece->thread, READY_MILLISECONDS) != WAIT_TIMEOUT;
}

void system_input_close(int handle) {
    if (handle < 0) return;
    drop_piece(handle);
    _close(handle);
}

int system_input_filter(int *handle, const char *command, Error *error) {
    (void)handle;
    (void)command;
    return REFUSE(error, "the Windows build runs no converter: export the bars as CSV");
}
