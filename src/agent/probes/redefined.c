#include "agent/probes/redefined.h"

#include <stdatomic.h>

#include "agent/hotspot/layout.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "base/hash.h"

enum { MARKS = 1 << 16 };

enum { UNTOUCHED, REWRITTEN, CHANGED_SINCE };

/* Global, because the JVM keeps a class's original bytes from one recording to the next. */
static struct { atomic_uchar marks[MARKS]; } process;

static atomic_uchar *mark_of(Text class_name) {
    return &process.marks[hash_bytes(class_name.data, class_name.size) % MARKS];
}

static void advance(Text class_name, unsigned char from, unsigned char to) {
    if (vm.quirks.retransforms_from_first_bytes) {
        atomic_compare_exchange_strong(mark_of(class_name), &from, to);
    }
}

void redefined_note_ours(Text class_name) {
    advance(class_name, UNTOUCHED, REWRITTEN);
}

/* The JDK's recorder retransforms Throwable and the classes of I/O. Its hook makes the same change at each
 * later retransform, so one of ours undoes nothing. */
static bool is_called_by_jdk_recorder(void) {
    jvmtiEnv *jvmti = jvm_tool();
    jmethodID method;
    jclass class;
    if ((*jvmti)->GetFrameLocation(jvmti, NULL, 0, &method, &(jlocation){0}) != JVMTI_ERROR_NONE ||
        (*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) != JVMTI_ERROR_NONE) {
        return false;
    }
    ClassName caller = class_name_get(class);
    bool is_recorder = text_is(caller.text, "jdk/jfr/internal/JVM");
    class_name_free(caller);
    return is_recorder;
}

void redefined_note_theirs(Text class_name) {
    if (*mark_of(class_name) == REWRITTEN && !is_called_by_jdk_recorder()) {
        advance(class_name, REWRITTEN, CHANGED_SINCE);
    }
}

bool redefined_by_another(Text class_name) {
    return *mark_of(class_name) == CHANGED_SINCE;
}
