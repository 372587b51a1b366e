#include "agent/writer/process_events.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/min_max.h"
#include "base/quantity.h"
#include "jfr/schema.h"
#include "jfr/wire.h"

#define CPUS_PERIOD (30 * SECOND)

void process_write_setting(Buffer *out, uint64_t ticks, const char *name, const char *value) {
    size_t record = wire_begin_record(out, TYPE_ACTIVE_SETTING);
    wire_number(out, ticks);
    wire_number(out, TYPE_EXECUTION_SAMPLE);
    wire_string(out, text_of(name));
    wire_string(out, text_of(value));
    wire_end_record(out, record);
}

/* The JVM's arguments and its flags are written empty, and of the Java arguments only the main class. */
void process_write_jvm(Buffer *out, uint64_t ticks, const JvmFacts *jvm) {
    size_t record = wire_begin_record(out, TYPE_JVM_INFORMATION);
    wire_number(out, ticks);
    wire_string(out, text_of(jvm->name));
    wire_string(out, text_of(jvm->version));
    for (int withheld = 0; withheld < 2; withheld++) {
        wire_string(out, text_of(""));
    }
    wire_string(out, text_of(jvm->main_class));
    wire_number(out, jvm->start_time);
    wire_number(out, (uint64_t)getpid());
    wire_end_record(out, record);
}

static uint64_t nanoseconds(struct timeval time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

static float share(uint64_t part, uint64_t whole) {
    return whole ? MIN((float)part / (float)whole, 1.0f) : 0;
}

void process_write_load(Buffer *out, uint64_t ticks, CpuLoad *last) {
    if (last->ticks && ticks - last->ticks < 100 * MILLISECOND) {
        return;
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    CpuLoad now = {ticks,      nanoseconds(usage.ru_utime), nanoseconds(usage.ru_stime), proc_machine_time(),
                   last->cpus, last->cpus_counted_at};
    if (!now.cpus || ticks >= now.cpus_counted_at + CPUS_PERIOD) {
        now.cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
        now.cpus_counted_at = ticks;
    }
    if (last->ticks) {
        uint64_t capacity = (ticks - last->ticks) * now.cpus;
        size_t record = wire_begin_record(out, TYPE_CPU_LOAD);
        wire_number(out, ticks);
        wire_float(out, share(now.user - last->user, capacity));
        wire_float(out, share(now.system - last->system, capacity));
        wire_float(out, share(now.machine.busy - last->machine.busy, now.machine.total - last->machine.total));
        wire_end_record(out, record);
    }
    *last = now;
}
