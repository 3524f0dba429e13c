// empty_write COMMAND FIRST SECOND: gives the command two texts through a pipe, with a write of no bytes between them.
#include <string.h>
#include <windows.h>

int main(int argc, char **argv) {
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    // Wine passes such a write on only in a pipe of messages.
    const char *name = "\\\\.\\pipe\\empty_write";
    HANDLE from = CreateNamedPipeA(name, PIPE_ACCESS_INBOUND, PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE, 1, 0, 1 << 16,
                                   0, &inherited);
    HANDLE to = CreateFileA(name, GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
    if (argc != 4 || from == INVALID_HANDLE_VALUE || to == INVALID_HANDLE_VALUE) return 1;
    STARTUPINFOA start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = from,
                          .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION child;
    if (!CreateProcessA(NULL, argv[1], NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) return 1;
    const char *texts[] = {argv[2], "", argv[3]};
    DWORD done = 0;
    for (int i = 0; i < 3; i++) {
        Sleep(1500); // so that the command is waiting in a read
        WriteFile(to, texts[i], (DWORD)strlen(texts[i]), &done, NULL);
    }
    CloseHandle(to);
    WaitForSingleObject(child.hProcess, INFINITE);
    return GetExitCodeProcess(child.hProcess, &done) ? (int)done : 1;
}
