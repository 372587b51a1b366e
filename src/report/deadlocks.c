/* Deadlocks, thread by thread. */
#include <inttypes.h>

#include "base/unicode.h"
#include "profile/deadlocks.h"
#include "report/report.h"

static void write_thread(const Profile *profile, uint32_t thread, bool json, Buffer *out) {
    Buffer name = {0};
    profile_describe_thread(profile, thread, &name);
    (json ? unicode_append_json : unicode_append_printable)(out, buffer_text(&name));
    buffer_free(&name);
}

void deadlocks_write(const Profile *profile, Buffer *out) {
    const DeadlockedThread *members = BUFFER_ITEMS(&profile->summary.deadlocked, DeadlockedThread);
    for (size_t i = 0; i < BUFFER_COUNT(&profile->summary.deadlocked, DeadlockedThread); i++) {
        const DeadlockedThread *member = members + i;
        if (i == 0 || member->cycle != member[-1].cycle) {
            buffer_printf(out, "\n%16s  Deadlock: each of these threads waits for a lock that another holds\n",
                          "At least");
        }
        buffer_printf(out, "%16s  ",
                      quantity_rounded(QUANTITY_DURATION, member->last_seen - member->since).text);
        write_thread(profile, member->thread, false, out);
        buffer_printf(out, member->method ? ", in " : "");
        unicode_append_printable(out, profile_string(profile, member->method));
        buffer_printf(out, "\n%20swaits for a ", "");
        unicode_append_printable(out, profile_string(profile, member->lock));
        buffer_printf(out, " that is held by ");
        write_thread(profile, deadlocks_holder_of(profile, member), false, out);
        buffer_printf(out, "\n");
    }
}

void deadlocks_write_json(const Profile *profile, Buffer *out) {
    const DeadlockedThread *members = BUFFER_ITEMS(&profile->summary.deadlocked, DeadlockedThread);
    size_t count = BUFFER_COUNT(&profile->summary.deadlocked, DeadlockedThread);
    for (size_t i = 0; i < count; i++) {
        const DeadlockedThread *member = members + i;
        buffer_printf(out, "%s\n  {\"thread\": ",
                      i == 0                              ? ", \"deadlocks\": [["
                      : member->cycle != member[-1].cycle ? "], ["
                                                          : ",");
        write_thread(profile, member->thread, true, out);
        buffer_printf(out, ", \"method\": ");
        unicode_append_json(out, profile_string(profile, member->method));
        buffer_printf(out, ", \"lock\": ");
        unicode_append_json(out, profile_string(profile, member->lock));
        buffer_printf(out, ", \"holder\": ");
        write_thread(profile, deadlocks_holder_of(profile, member), true, out);
        buffer_printf(out, ", \"waited_ns\": %" PRIu64 "}", member->last_seen - member->since);
    }
    buffer_printf(out, "%s", count ? "]]" : "");
}
