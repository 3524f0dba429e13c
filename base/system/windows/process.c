// The start, the clock, memory and Ctrl-C.
#include "base/system/windows/win32.h"

#include <fcntl.h>
#include <intrin.h>
#include <io.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>

// FMA works on AVX's registers, which Windows must save too.
static bool has_fma(void) {
#ifdef __GNUC__
    return __builtin_cpu_supports("fma") && __builtin_cpu_supports("avx");
#else
    int registers[4];
    __cpuid(registers, 1);
    return (registers[2] & 1 << 12) && IsProcessorFeaturePresent(PF_AVX_INSTRUCTIONS_AVAILABLE);
#endif
}

static UINT console_page;

static void restore_console(void) { SetConsoleOutputCP(console_page); }

int system_start(Error *error) {
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    console_page = GetConsoleOutputCP();
    if (console_page && SetConsoleOutputCP(CP_UTF8)) atexit(restore_console);
    if (!has_fma())
        return FAIL(error,
                    "this CPU, or the virtual machine on it, has no FMA instructions. On Windows the trainer needs "
                    "them to give the same results as elsewhere; Intel's Haswell and AMD's Piledriver have them");
    // The manifest asks for it, so that arguments, the environment and fopen are in UTF-8.
    if (GetACP() != CP_UTF8) return FAIL(error, "the trainer needs Windows 10 version 1903, Server 2022, or later");
    return STATUS_OK;
}

double system_seconds(void) {
    LARGE_INTEGER now, frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    return (double)now.QuadPart / (double)frequency.QuadPart;
}

void system_sleep(double seconds) { Sleep((DWORD)(1000 * seconds + 0.999)); }

// Windows promises no more than it can back, so the commit limit counts too.
size_t system_free_memory(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    if (!GlobalMemoryStatusEx(&status)) return SIZE_MAX;
    return status.ullAvailPhys < status.ullAvailPageFile ? status.ullAvailPhys : status.ullAvailPageFile;
}

void *system_expect_filling(void *memory, size_t bytes) {
    (void)bytes;
    return memory;
}

void *system_aligned_alloc(size_t alignment, size_t bytes) { return _aligned_malloc(bytes, alignment); }

void system_aligned_free(void *memory) { _aligned_free(memory); }

// _isatty would take NUL for one. A console must also be told to obey the escapes that redraw a line.
bool system_is_terminal(FILE *stream) {
    DWORD mode = 0;
    HANDLE console = (HANDLE)_get_osfhandle(_fileno(stream));
    if (!GetConsoleMode(console, &mode)) return false;
    return stream == stdin || SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

static volatile LONG stop_signal;
static volatile LONG64 stop_millisecond;

// On a thread of its own. Where it returns FALSE, Windows ends the process.
static BOOL WINAPI on_control(DWORD event) {
    bool keyboard = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    LONG64 now = (LONG64)GetTickCount64() + 1;
    LONG64 first = InterlockedCompareExchange64(&stop_millisecond, now, 0);
    if (!first) InterlockedExchange(&stop_signal, keyboard ? SIGINT : SIGTERM);
    // A closing window ends the process on this return, or after some seconds, which the checkpoint can use.
    if (!keyboard) Sleep(INFINITE);
    return !first || now - first < 1000;
}

void system_catch_signals(void) { SetConsoleCtrlHandler(on_control, TRUE); }

int system_stop_signal(void) { return (int)InterlockedCompareExchange(&stop_signal, 0, 0); }
