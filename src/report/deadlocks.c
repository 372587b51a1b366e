/* Deadlocks, thread by thread. */
#include "analysis/deadlocks.h"

#include "base/unicode.h"
#include "report/report.h"

static Text method_of(const Profile *profile, const DeadlockedThread *waiter) {
    return profile_string(profile, waiter->stack ? ownership_blame(profile, waiter->stack).method : 0);
}

void deadlocks_write(const Profile *profile, const Buffer *edges, Buffer *out) {
    Buffer name = {0};
    for (size_t i = 0; i < BUFFER_COUNT(edges, DeadlockEdge); i++) {
        const DeadlockEdge *edge = BUFFER_ITEMS(edges, DeadlockEdge) + i;
        const DeadlockedThread *waiter = &edge->waiter;
        if (edge->begins_cycle) {
            buffer_printf(out, "\n%16s  Deadlock: each of these threads waits for a lock that another holds\n",
                          "At least");
        }
        buffer_printf(out, "%16s  ",
                      quantity_rounded(QUANTITY_DURATION, waiter->last_seen - waiter->since).text);
        unicode_append_printable(out, profile_describe_thread(profile, waiter->thread, &name));
        buffer_printf(out, waiter->stack ? ", in " : "");
        unicode_append_printable(out, method_of(profile, waiter));
        buffer_printf(out, "\n%20swaits for a ", "");
        unicode_append_printable(out, profile_string(profile, waiter->lock));
        buffer_printf(out, " that is held by ");
        unicode_append_printable(out, profile_describe_thread(profile, edge->holder, &name));
        buffer_printf(out, "\n");
    }
    out->failed |= edges->failed;
    buffer_free(&name);
}

void deadlocks_write_json(const Profile *profile, const Buffer *edges, JsonWriter *json) {
    size_t count = BUFFER_COUNT(edges, DeadlockEdge);
    json->out->failed |= edges->failed;
    if (!count) {
        return;
    }
    Buffer name = {0};
    json_begin_array(json, "deadlocks");
    for (size_t i = 0; i < count; i++) {
        const DeadlockEdge *edge = BUFFER_ITEMS(edges, DeadlockEdge) + i;
        if (edge->begins_cycle) {
            json_begin_array(json, NULL);
        }
        json_newline(json, 2);
        json_begin_object(json, NULL);
        json_text(json, "thread", profile_describe_thread(profile, edge->waiter.thread, &name));
        json_text(json, "method", method_of(profile, &edge->waiter));
        json_text(json, "lock", profile_string(profile, edge->waiter.lock));
        json_text(json, "holder", profile_describe_thread(profile, edge->holder, &name));
        json_uint(json, "waited_ns", edge->waiter.last_seen - edge->waiter.since);
        json_end_object(json);
        if (i + 1 == count || edge[1].begins_cycle) {
            json_end_array(json);
        }
    }
    json_end_array(json);
    buffer_free(&name);
}
