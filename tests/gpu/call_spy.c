// Logs every call that a program makes to the CUDA runtime, as lines of: thread, function, and any kernel's name.
//
//   CUDA_INJECTION64_PATH=libcall_spy.so CALL_SPY_LOG=calls.txt trainer ...
#include <cupti.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void CUPTIAPI log_call(void *log, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *details) {
    (void)domain;
    (void)id;
    const CUpti_CallbackData *call = details;
    if (call->callbackSite != CUPTI_API_ENTER) return;
    const char *kernel = strstr(call->functionName, "LaunchKernel") && call->symbolName ? call->symbolName : "-";
    fprintf(log, "%lx %s %s\n", (unsigned long)pthread_self(), call->functionName, kernel);
}

// The driver calls this as it starts.
int InitializeInjection(void) {
    const char *path = getenv("CALL_SPY_LOG");
    FILE *log = path ? fopen(path, "w") : NULL;
    CUpti_SubscriberHandle subscriber;
    return log && cuptiSubscribe(&subscriber, log_call, log) == CUPTI_SUCCESS &&
           cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API) == CUPTI_SUCCESS;
}
