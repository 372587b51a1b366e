/* Reads the ledger of memory, and what limits the samples of native memory. */
#include "profile/loader.h"

void take_memory_reading(Loader *loader, const Binding *binding, const Row *event) {
    Profile *profile = loader->profile;
    MemoryReading reading = {loader->settings.process, time_of(binding, event),
                             loader_bytes_in(event, "resident"),
                             .tracks_native = row_named(event, "tracksNative")};
    for (MemoryPart part = 0; part < MEMORY_PART_COUNT; part++) {
        reading.parts[part] = loader_bytes_in(event, memory_part_names[part].field);
    }
    if (loader_is_in_window(loader, reading.time)) {
        buffer_append(&profile->memory.readings, &reading, sizeof reading);
    }
    profile->failed |= profile->memory.readings.failed;
}

void take_unseen_library(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    enum { MOST_NAMED = 32 };
    Buffer text = {0};
    row_text(event, row_find(event, "library"), &text);
    buffer_printf(&text, " is unseen: ");
    row_text(event, row_find(event, "reason"), &text);
    if (interner_count(&loader->profile->memory.unseen) < MOST_NAMED) {
        interner_add_text(&loader->profile->memory.unseen, buffer_text(&text));
    }
    buffer_free(&text);
}
