/* Retransforming a class would also discard its code. But on JDK 8 to 21 the first retransform discards all
 * compiled code, and a frame that never returns is left in an obsolete method, which is never compiled again.
 * HotSpot's WhiteBox interface discards one method's code, and at most that of methods which have inlined it,
 * and leaves its class alone. Their frames continue in the interpreter until they are hot again.
 *
 * WhiteBox is meant for a Java class that we don't have, and libjvm exports none of its functions. But they are
 * listed, by name and signature, in a table for RegisterNatives in libjvm's data. */
#include "agent/jvmti/recompile.h"

#include <link.h>
#include <stdatomic.h>

#include "agent/hotspot/compilers.h"
#include "agent/hotspot/recompile_queue.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "os/guard.h"

typedef jint(JNICALL *Deoptimize)(JNIEnv *env, jobject unused, jobject method, jboolean is_osr);

/* Global, because the search is made once for the JVM, and the service thread can outlive a recording. */
static struct { _Atomic Deoptimize deoptimize; } process;

static bool is_mapped(const struct dl_phdr_info *library, Address address, unsigned permission) {
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++) {
        if (part->p_type == PT_LOAD && address - (library->dlpi_addr + part->p_vaddr) < part->p_memsz) {
            return (part->p_flags & permission) != 0;
        }
    }
    return false;
}

static bool points_to(const struct dl_phdr_info *library, const char *pointer, const char *string) {
    char text[48];
    if (!is_mapped(library, (Address)pointer, PF_R)) {
        return false;
    }
    guard_copy_string(text, (Address)pointer, sizeof text);
    return strcmp(text, string) == 0;
}

static bool is_the_entry(const struct dl_phdr_info *library, JNINativeMethod entry) {
    return is_mapped(library, (Address)entry.fnPtr, PF_X) &&
           points_to(library, entry.signature, "(Ljava/lang/reflect/Executable;Z)I") &&
           (points_to(library, entry.name, "deoptimizeMethod0") ||
            points_to(library, entry.name, "deoptimizeMethod"));
}

static int search_library(struct dl_phdr_info *library, size_t size, void *function_of_jvm) {
    (void)size;
    if (!is_mapped(library, (Address)function_of_jvm, PF_X)) {
        return 0;
    }
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++) {
        Address start = library->dlpi_addr + part->p_vaddr;
        Address end = part->p_type == PT_LOAD && (part->p_flags & PF_W) ? start + part->p_memsz : 0;
        JNINativeMethod entry;
        for (Address at = start / WORD * WORD; !process.deoptimize && at + sizeof entry <= end; at += WORD) {
            guard_copy(&entry, at, sizeof entry);
            process.deoptimize = is_the_entry(library, entry) ? (Deoptimize)entry.fnPtr : NULL;
        }
    }
    return 1;
}

bool recompile_prepare(JNIEnv *env, Error *error) {
    if (!process.deoptimize) {
        dl_iterate_phdr(search_library, (void *)(*env)->GetVersion);
    }
    return process.deoptimize ||
           fail(error, "'recompile' needs HotSpot's WhiteBox interface, which this JVM lacks");
}

static void discard_code(JNIEnv *env, jobject method, size_t index, void *wanted) {
    process.deoptimize(env, NULL, method, ((RecompileRequest *)wanted)[index].is_osr);
}

void recompile_queued(JNIEnv *env) {
    RecompileRequest wanted[RECOMPILE_QUEUE_SIZE];
    MethodQuery queries[RECOMPILE_QUEUE_SIZE];
    size_t count = 0;
    /* Until the workaround for JDK-8201516 is in place, the new code could get wrong debug information. */
    for (bool ready = process.deoptimize && !compilers_retry_prevention();
         ready && count < RECOMPILE_QUEUE_SIZE && recompile_queue_take(&wanted[count]); count++) {
        const MethodDescription *method = &wanted[count].method;
        queries[count] = (MethodQuery){buffer_text(&method->class_name).data, buffer_text(&method->name).data,
                                       buffer_text(&method->descriptor).data};
    }
    if (count) {
        classes_find_methods(env, queries, count, discard_code, wanted);
    }
    for (size_t i = 0; i < count; i++) {
        method_description_free(&wanted[i].method);
    }
}
