// bench_gradients SECTION.KEY=VALUE...: the audit's table for the bf16 step after an epoch, under other settings.
#include "trainer/audit/audit.h"

static void print_row(void *context, Told kind, const char *line) {
    (void)context;
    (void)kind;
    puts(line);
}

static int measure(const Trial *trial, Error *error) {
    Placement subject;
    TRY(engine_place(&subject, "cuda", PRECISION_BF16, 0, settings_net(&trial->settings), error));
    char name[64];
    snprintf(name, sizeof name, "seed=%lld,batch=%lld", (long long)trial->settings.run.seed,
             (long long)trial->settings.train.batch);
    AuditTable table = {{print_row, NULL}, name, "bf16", 0, 0};
    return audit_after_epoch(trial, &subject, false, &table, error);
}

int main(int argc, char **argv) {
    Error error;
    Trial *trial = NULL;
    int status = trial_open(&trial, "data.bars=100000", (const char *const *)argv + 1, argc - 1, 1, 0, &error);
    if (!status) status = measure(trial, &error);
    trial_close(trial);
    if (status) fprintf(stderr, "bench_gradients: %s\n", error.text);
    return status;
}
