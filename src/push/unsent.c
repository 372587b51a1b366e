#include "push/unsent.h"

#include "profile/series.h"
#include "push/origin.h"

enum { MOST_NAMES = 1024, LONGEST_NAME = 200, LONGEST_LIST = 1200 };

static bool is_among(Text name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (text_is(name, names[i])) {
            return true;
        }
    }
    return false;
}

/* A type that is not listed counts as data, so that a file with a new type is never deleted without a
 * warning. */
static bool is_metadata_or_duplicate(const Chunk *chunk, Text name) {
    static const char *const about_the_recording[] = {"jdk.ActiveSetting",
                                                      "jdk.ActiveRecording",
                                                      "jdk.JVMInformation",
                                                      "jdk.DataLoss",
                                                      "jdk.CPUTimeSamplesLost",
                                                      "jplumb.Ledger",
                                                      "jplumb.ThreadLedger",
                                                      "jplumb.KindLedger",
                                                      "jplumb.CodePosition",
                                                      "jplumb.CompiledCode",
                                                      "jplumb.Bytecode",
                                                      "jplumb.Census",
                                                      "jplumb.NativeCensus",
                                                      "jplumb.UnseenLibrary",
                                                      "profiler.Log",
                                                      "datadog.ProfilerSetting",
                                                      "datadog.DatadogProfilerConfig",
                                                      "datadog.DatadogProfilerClassRefCache",
                                                      "datadog.ProfilerCounter",
                                                      "datadog.WallClockSamplingEpoch"};
    /* Our recordings hold each wait, live object and native leak in a second form too. */
    static const char *const repeated_by_us[] = {"jplumb.LockHold", "jplumb.HolderSample",
                                                 "jdk.OldObjectSample", "profiler.Free"};
    /* Profilers write these with any recording. In one of the JDK's, the user asked for them. */
    static const char *const about_the_machine[] = {"jdk.CPULoad", "jdk.OSInformation", "jdk.CPUInformation",
                                                    "jdk.NativeLibrary", "jdk.InitialSystemProperty"};
    /* We write these with any recording, so they would keep every file. */
    static const char *const about_the_jvm[] = {
        "jplumb.Pause",        "jdk.SafepointBegin",         "jdk.ExecuteVMOperation",
        "jdk.GCPhasePause",    "jdk.GarbageCollection",      "jdk.GCHeapMemoryUsage",
        "jdk.ResidentSetSize", "jdk.ContainerCPUThrottling", "jplumb.MemoryLedger"};
    bool is_ours = chunk_is_ours(chunk);
    return is_among(name, about_the_recording, COUNT_OF(about_the_recording)) ||
           (is_ours && is_among(name, repeated_by_us, COUNT_OF(repeated_by_us))) ||
           (is_ours && is_among(name, about_the_jvm, COUNT_OF(about_the_jvm))) ||
           (is_among(name, about_the_machine, COUNT_OF(about_the_machine)) &&
            (is_ours || types_named(&chunk->types, "profiler.Log")));
}

void unsent_begin_chunk(Unsent *unsent) {
    table_free(&unsent->checked);
}

void unsent_add(Unsent *unsent, const Chunk *chunk, const Type *type) {
    if (table_get(&unsent->checked, type->id)) {
        return;
    }
    table_put(&unsent->checked, type->id, 1);
    Text name = type_name(&chunk->types, type);
    if (!is_metadata_or_duplicate(chunk, name)) {
        unsent->has_more |= interner_count(&unsent->names) >= MOST_NAMES || name.size > LONGEST_NAME ||
                            !interner_add_text(&unsent->names, name);
    }
}

void unsent_describe(const Unsent *unsent, Buffer *out) {
    bool has_more = unsent->has_more;
    size_t start = out->size;
    for (int samples = 1; samples >= 0; samples--) {
        for (uint32_t i = 1; i <= interner_count(&unsent->names); i++) {
            Text name = interner_get(&unsent->names, i);
            bool fits = out->size - start + name.size <= LONGEST_LIST;
            if ((series_rule_for(name, NULL) != NULL) == samples) {
                has_more |= !fits;
                if (fits) {
                    buffer_printf(out, "%s%.*s", out->size > start ? ", " : "", (int)name.size, name.data);
                }
            }
        }
    }
    if (has_more) {
        buffer_printf(out, "%smore that `jplumb info` lists", out->size > start ? ", and " : "");
    }
}

void unsent_free(Unsent *unsent) {
    interner_free(&unsent->names);
    table_free(&unsent->checked);
}
