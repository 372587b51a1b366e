#include "agent/writer/process_events.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/hotspot/compilers.h"
#include "agent/hotspot/fine_records.h"
#include "base/min_max.h"
#include "jfr/schema.h"
#include "jfr/wire.h"

static void write_setting(Buffer *out, uint64_t ticks, const char *name, const char *value) {
    size_t record = wire_begin_record(out, TYPE_ACTIVE_SETTING);
    wire_number(out, ticks);
    wire_number(out, TYPE_EXECUTION_SAMPLE);
    wire_string(out, text_of(name));
    wire_string(out, text_of(value));
    wire_end_record(out, record);
}

static void write_jvm(Buffer *out, uint64_t ticks, const JvmFacts *jvm) {
    size_t record = wire_begin_record(out, TYPE_JVM_INFORMATION);
    wire_number(out, ticks);
    wire_string(out, text_of(jvm->name));
    wire_string(out, text_of(jvm->version));
    for (int withheld = 0; withheld < 3; withheld++) {
        wire_string(out, text_of(""));
    }
    wire_number(out, jvm->start_time);
    wire_number(out, (uint64_t)getpid());
    wire_end_record(out, record);
}

void context_write_settings(Buffer *out, uint64_t ticks, const Options *options, const KindSet *kinds,
                            const JvmFacts *jvm, const char *engine) {
    char period[32];
    snprintf(period, sizeof period, "%" PRIu64 " ns", kinds->interval[KIND_CPU]);
    const char *other = *kinds->counted               ? kinds->counted
                        : kinds->interval[KIND_WALL]  ? "wall"
                        : kinds->interval[KIND_ALLOC] ? "alloc"
                        : kinds->interval[KIND_LOCK]  ? "lock"
                                                      : "none";
    const char *const settings[][2] = {
        {"profiler", "jplumb"},
        {"version", JPLUMB_VERSION},
        {"enabled", kinds->interval[KIND_CPU] || *kinds->counted ? "true" : "false"},
        {"period", period}, /* the JDK's name for it */
        {"event", !kinds->interval[KIND_CPU] ? other
                  : kinds->timers_only       ? "ctimer"
                                             : "cpu"},
        {"live", kinds->interval[KIND_LIVE] ? "true" : "false"},
        {"filter", kinds->filter},
        {"nobatch", options->no_batch ? "true" : "false"},
        {"trace", kinds->trace},
        {"engine", engine},
        {"polling", kinds->interval[KIND_CPU] && !options->user_only ? "true" : "false"},
        {"cstack", options->native_stacks == CSTACK_NO ? "no" : "dwarf"},
        {"alluser", options->user_only ? "true" : "false"},
        {"debugNonSafepoints", fine_records_describe()},
        {"prevention", compilers_describe_prevention()},
        {"recompile", options->recompile ? "true" : "false"},
    };
    const struct {
        const char *name;
        uint64_t value;
    } numbers[] = {
        /* The first four are async-profiler's. */
        {"interval", kinds->interval[KIND_CPU] ? kinds->interval[KIND_CPU]
                     : *kinds->counted         ? kinds->every
                                               : kinds->interval[KIND_WALL]},
        {"wall", kinds->interval[KIND_WALL]},
        {"alloc", kinds->interval[KIND_ALLOC]},
        {"lock", kinds->interval[KIND_LOCK]},
        {"rate", options->rate},
        {"jstackdepth", options->stack_depth},
        {"codesize", options->code_size},
        {"memlimit", options->memory_limit},
        {"instance", jvm->instance},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        write_setting(out, ticks, settings[i][0], settings[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i].value) {
            write_setting(out, ticks, numbers[i].name, quantity_exact(QUANTITY_COUNT, numbers[i].value).text);
        }
    }
    write_jvm(out, ticks, jvm);
}

static uint64_t nanoseconds(struct timeval time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

static float share(uint64_t part, uint64_t whole) {
    return whole ? MIN((float)part / (float)whole, 1.0f) : 0;
}

void context_write_load(Buffer *out, uint64_t ticks, CpuLoad *last) {
    if (last->ticks && ticks - last->ticks < 100 * MILLISECOND) {
        return;
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    CpuLoad now = {ticks, nanoseconds(usage.ru_utime), nanoseconds(usage.ru_stime), proc_machine_time()};
    if (last->ticks) {
        uint64_t capacity = (ticks - last->ticks) * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
        size_t record = wire_begin_record(out, TYPE_CPU_LOAD);
        wire_number(out, ticks);
        wire_float(out, share(now.user - last->user, capacity));
        wire_float(out, share(now.system - last->system, capacity));
        wire_float(out, share(now.machine.busy - last->machine.busy, now.machine.total - last->machine.total));
        wire_end_record(out, record);
    }
    *last = now;
}
