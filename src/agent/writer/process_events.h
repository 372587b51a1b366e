/* The events that say what was recorded, and on what. Environment variables, system properties and the command
 * line's arguments are left out: they hold secrets, and recordings get passed around. */
#pragma once

#include "base/buffer.h"
#include "os/proc.h"

typedef struct {
    char name[128], version[256], main_class[200];
    uint64_t start_time; /* milliseconds since 1970 */
    uint64_t instance;   /* tells apart JVMs that have one pid and start time, as in containers */
} JvmFacts;

void process_write_setting(Buffer *out, uint64_t ticks, const char *name, const char *value);
void process_write_jvm(Buffer *out, uint64_t ticks, const JvmFacts *jvm);

/* The readings behind the last CPU load event. Zero it to begin. */
typedef struct {
    uint64_t ticks, user, system;
    MachineTime machine;
    uint64_t cpus, cpus_counted_at; /* counting them reads a file */
} CpuLoad;

/* Writes the load since the last reading, unless that was too recent for an accurate figure. */
void process_write_load(Buffer *out, uint64_t ticks, CpuLoad *last);
