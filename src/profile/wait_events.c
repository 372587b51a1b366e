/* Our agent samples short waits, and writes long ones in parts. The jplumb.LockHold that follows each wait has
 * its true time and its weight, and says whether the wait goes on. */
#include "profile/loader.h"

bool wait_read_hold(const Loader *loader, const Row *wait, Row *hold) {
    const Chunk *chunk = wait->chunk;
    Cursor records = loader->rest;
    EventRecord next;
    return loader->hold_type && chunk_next_event(chunk, &records, &next) && next.type == loader->hold_type &&
           row_read(hold, chunk, next.type, &next.body);
}

TimeRange wait_time(const Loader *loader, const Row *wait) {
    Row hold;
    return request_time_of(wait_read_hold(loader, wait, &hold) ? &hold : wait);
}

bool wait_is_for_lock(const Loader *loader, const Row *wait) {
    return loader->hold_type || row_find(wait, "monitorClass") >= 0;
}
