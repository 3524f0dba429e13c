// The two slow things that come before any run: the device and the bars.
#include "trainer/run/batch.h"

static void search_device(void *context) {
    DeviceSearch *search = context;
    double started = system_seconds();
    search->status = settings_place(&search->settings, &search->placement, &search->error);
    search->seconds = system_seconds() - started;
}

void device_search_begin(DeviceSearch *search, const Settings *settings) {
    search->settings = *settings;
    Error unused;
    if (system_thread_start(&search->thread, search_device, search, &unused)) search_device(search);
}

int device_search_end(DeviceSearch *search, int status, Timings *timings, Listener listener, Error *error) {
    system_thread_join(search->thread);
    search->thread = NULL;
    timings->device = search->seconds;
    TRY(status);
    if (search->status) *error = search->error;
    TRY(search->status);
    if (*search->placement.why) tell(listener, TOLD_NOTE, "auto chose %s", search->placement.why);
    return STATUS_OK;
}

int batch_load(const Settings *settings, Dataset *dataset, Timings *timings, Listener listener, Error *error) {
    TRY(dataset_load(settings, NULL, dataset, error));
    timings->read = dataset->read_seconds;
    timings->features = dataset->feature_seconds;
    tell_notes(listener, TOLD_NOTE, &dataset->notes);
    return STATUS_OK;
}
