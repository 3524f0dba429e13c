// Any bytes, as a settings file and as a --set. What is accepted must be written so that it reads back the same.
#include "trainer/settings/settings.h"

#include <stdlib.h>
#include <string.h>

static void check_round_trip(const Settings *settings) {
    static Settings again;
    Error error;
    char *text = settings_text(settings);
    if (!text) return;
    settings_default(&again);
    int status = settings_read_text(&again, text, strlen(text), "config.ini", &error);
    int key = settings_difference(settings, &again, SCOPE_ALL, 0);
    if (status || key >= 0) {
        fprintf(stderr, "%s\n%s\n", text, status ? error.text : settings_key_name(key));
        abort();
    }
    free(text);
    (void)settings_check(settings, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Settings defaults, settings;
    if (!defaults.run.epochs) settings_default(&defaults);
    Error error = {""};
    settings = defaults;
    if (!settings_read_text(&settings, (const char *)data, size, "fuzz.ini", &error))
        check_round_trip(&settings);
    else if (strncmp(error.text, "fuzz.ini:", strlen("fuzz.ini:")) != 0)
        abort(); // every refusal names its place

    char *assignment = calloc(size + 1, 1);
    if (!assignment) return 0;
    memcpy(assignment, data, size);
    settings = defaults;
    if (!settings_assign(&settings, assignment, &error)) check_round_trip(&settings);
    free(assignment);
    return 0;
}
