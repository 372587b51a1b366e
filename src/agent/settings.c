#include "agent/settings.h"

#include <inttypes.h>
#include <stdio.h>

#include "agent/hotspot/compilers.h"
#include "agent/hotspot/debug_non_safepoints.h"

/* The setting `event`, from which async-profiler's tools take a recording's main kind. */
static const char *main_event(const KindSet *kinds) {
    if (kinds->interval[KIND_CPU]) {
        return kinds->timers_only ? "ctimer" : "cpu";
    }
    if (*kinds->counted) {
        return kinds->counted;
    }
    FOR_EACH_KIND(id) {
        if (kind_is_event(id) && kinds->interval[id]) {
            return kind_table[id].name;
        }
    }
    return "none";
}

static void write_number(Buffer *out, uint64_t ticks, const char *name, uint64_t value) {
    if (value) {
        process_write_setting(out, ticks, name, quantity_exact(QUANTITY_COUNT, value).text);
    }
}

void settings_write(Buffer *out, uint64_t ticks, const Options *options, const RecordingConfig *config,
                    const JvmFacts *jvm) {
    const KindSet *kinds = &config->kinds;
    uint64_t cpu = kinds->interval[KIND_CPU];
    char period[32];
    snprintf(period, sizeof period, "%" PRIu64 " ns", cpu);
    const char *const texts[][2] = {
        {"profiler", "jplumb"},
        {"version", JPLUMB_VERSION},
        {"processor", PROCESSOR_NAME},
        {"enabled", cpu || *kinds->counted ? "true" : "false"},
        {"period", period}, /* the JDK's name for it */
        {"event", main_event(kinds)},
        {"filter", kinds->filter},
        {"nobatch", options->no_batch ? "true" : "false"},
        {"trace", kinds->trace},
        {"engine", cpu || *kinds->counted ? config->engine : "none"},
        {"polling", cpu && config->polls ? "true" : "false"},
        {"cstack", options->native_stacks == CSTACK_NO ? "no" : "dwarf"},
        {"alluser", options->user_only ? "true" : "false"},
        {"debugNonSafepoints", debug_non_safepoints_describe()},
        {"prevention", compilers_describe_prevention()},
        {"recompile", options->recompile ? "true" : "false"},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        process_write_setting(out, ticks, texts[i][0], texts[i][1]);
    }
    /* async-profiler's tools read `interval`, and each kind's option under its name. */
    write_number(out, ticks, "interval",
                 cpu               ? cpu
                 : *kinds->counted ? kinds->every
                                   : kinds->interval[KIND_WALL]);
    FOR_EACH_KIND(id) {
        const Kind *kind = &kind_table[id];
        if (kind->record.values) {
            write_number(out, ticks, kind->name, kinds->interval[id]);
        } else if (kind->record.help) {
            process_write_setting(out, ticks, kind->name, kinds->interval[id] ? "true" : "false");
        }
    }
    write_number(out, ticks, "rate", options->rate);
    write_number(out, ticks, "jstackdepth", options->stack_depth);
    write_number(out, ticks, "codesize", options->code_size);
    write_number(out, ticks, "memlimit", options->memory_limit);
    write_number(out, ticks, "instance", jvm->instance);
    process_write_jvm(out, ticks, jvm);
}
