#include "trainer/run/folder/folder.h"

#include "trainer/run/folder/slot_words.h"

#include <stdlib.h>
#include <string.h>

bool folder_holds(const char *folder, const char *name) {
    char path[PATH_BYTES];
    Error unused;
    return !system_join(path, folder, name, &unused) && system_path_kind(path) != PATH_MISSING;
}

int folder_refuse_sweep(const char *folder, Error *error) {
    if (!folder_holds(folder, MANIFEST_FILE)) return STATUS_OK;
    return REFUSE(error, "%s holds a sweep: choose another folder with --out", folder);
}

// Removing the lock's file would let two processes lock two files of one name.
int folder_lock(const char *folder, FileLock *lock, Error *error) {
    char path[PATH_BYTES];
    TRY(system_join(path, folder, LOCK_FILE, error));
    TRY(system_lock(lock, path, false, error));
    return lock->held ? STATUS_OK : REFUSE(error, "%s is in use by another process", folder);
}

int folder_check_version(const char *folder, Error *error) {
    JsonValue *summary = NULL;
    Error unused;
    if (json_load(folder, SUMMARY_FILE, &summary, &unused)) return STATUS_OK;
    long long version = json_as_integer(json_member(summary, "format_version"));
    json_release(summary);
    if (version <= SUMMARY_VERSION) return STATUS_OK;
    return REFUSE(error,
                  "%s: a newer ISV Trainer wrote " SUMMARY_FILE ": its format version is %lld, and this one reads %d",
                  folder, version, SUMMARY_VERSION);
}

int folder_write_text(const char *folder, const char *name, const Text *text, Error *error) {
    char path[PATH_BYTES];
    TRY(text_check(text, error));
    TRY(system_join(path, folder, name, error));
    return system_replace_file(path, text->data, text->length, error);
}

int folder_write_settings(const char *folder, const Settings *settings, Error *error) {
    char *spelt = settings_text(settings);
    Text text = {.data = spelt, .length = spelt ? strlen(spelt) : 0, .failed = !spelt};
    int status = folder_write_text(folder, CONFIG_FILE, &text, error);
    text_free(&text);
    return status;
}

int folder_write_slots(const char *folder, Error *error) {
    Text text = {0};
    Json json = {.text = &text};
    json_begin_object(&json, NULL);
    json_string(&json, "format", "isv-trainer-slots");
    json_integer(&json, "format_version", 1);
    slots_json(&json);
    json_end(&json);
    int status = folder_write_text(folder, SLOTS_FILE, &text, error);
    text_free(&text);
    return status;
}
