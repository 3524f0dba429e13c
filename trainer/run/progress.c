#include "trainer/run/epochs.h"

// As 1:05 or 2:01:05.
static void spell_duration(char text[32], double seconds) {
    long long whole = (long long)(seconds + 0.5);
    if (whole < 3600)
        snprintf(text, 32, "%lld:%02lld", whole / 60, whole % 60);
    else
        snprintf(text, 32, "%lld:%02lld:%02lld", whole / 3600, whole / 60 % 60, whole % 60);
}

void progress_tell(const Progress *progress, const EpochRecord *records, int runs) {
    const EpochRecord *record = NULL;
    double sum = 0, now = system_seconds();
    int sound = 0;
    for (int run = 0; run < runs; run++)
        if (!records[run].fault.place) {
            record = &records[run];
            sum += record->metrics.validation_return;
            sound++;
        }
    if (!record) return;

    char left[32], whose[48];
    double rate = (double)(record->step - progress->first_step) / (now - progress->started + 1e-9);
    spell_duration(left, (double)(progress->epochs * progress->steps_per_epoch - record->step) / rate);
    if (runs == 1)
        snprintf(whose, sizeof whose, "best: epoch %lld", (long long)record->best_epoch);
    else
        snprintf(whose, sizeof whose, "mean of %d", sound);
    tell(progress->listener, TOLD_PROGRESS, "epoch %lld/%lld  %.*f steps/s  %s left  validation %s%+.*f (%s)",
         (long long)record->epoch, (long long)progress->epochs, rate < 10, rate, left, progress->scored ? "score " : "",
         progress->scored ? 1 : 4, sum / sound, whose);
}
