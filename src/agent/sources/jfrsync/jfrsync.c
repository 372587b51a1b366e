#include "agent/sources/jfrsync/jfrsync.h"

#include <unistd.h>

#include "agent/jvmti/jvm.h"
#include "base/log.h"
#include "os/clock.h"

#define PERIOD (60 * SECOND)     /* each time costs two chunks' worth of the JDK's metadata */
#define LEAD (500 * MILLISECOND) /* before a file ends, for the JDK to write its own */
#define TIMEOUT (5 * SECOND)

bool jfr_sync_start(JfrSync *sync, JNIEnv *env, const Options *options, const KindSet *kinds, Error *error) {
    bool started =
        !*options->jfr_sync || jdk_recorder_start(&sync->recorder, env, options->jfr_sync, kinds, error);
    sync->loop = options->loop;
    sync->began = sync->collected = clock_now();
    return started;
}

uint64_t jfr_sync_due(const JfrSync *sync) {
    uint64_t due = sync->collected + PERIOD;
    if (sync->loop) {
        uint64_t files = (sync->collected + LEAD - sync->began) / sync->loop + 1;
        uint64_t before_end = sync->began + files * sync->loop - LEAD;
        due = before_end < due + PERIOD / 4 ? before_end : due;
    }
    return sync->recorder.settings ? due : UINT64_MAX;
}

static void hand_over(const JfrSync *sync, int fd, Writer *writer, const KindSet *kinds) {
    Error error = {"out of memory"};
    JdkImport *guest = jdk_import_create(fd, jdk_suppressed_events(kinds, sync->recorder.named));
    if (!guest || !writer_take_guest(writer, guest, TIMEOUT, &error)) {
        log_message(LOG_WARN, "some events of the JDK's recorder are missing: %s", error.text);
    }
}

void jfr_sync_collect(JfrSync *sync, Writer *writer, const KindSet *kinds) {
    int fd = sync->recorder.settings ? jdk_recorder_collect(&sync->recorder, jvm_current_env(), kinds) : -1;
    if (fd >= 0) {
        hand_over(sync, fd, writer, kinds);
    }
    sync->collected = clock_now();
}

void jfr_sync_stop(JfrSync *sync, Writer *writer, const KindSet *kinds) {
    int fd = sync->recorder.settings ? jdk_recorder_stop(&sync->recorder, jvm_current_env()) : -1;
    if (fd >= 0 && writer) {
        hand_over(sync, fd, writer, kinds);
    } else if (fd >= 0) {
        close(fd);
    }
}
