/* The ledger of memory: what is resident, by its use, and how that has grown. */
#include "base/message.h"
#include "base/min_max.h"
#include "report/report.h"

enum { MOST_POINTS = 200, NOTABLE_GROWTH_IN_MEGABYTES = 16 };

static void write_size(int64_t bytes, const char *plus, Buffer *out) {
    Message text;
    message_set(&text, "%s%s",
                bytes < 0 ? "-"
                : bytes   ? plus
                          : "",
                bytes ? quantity_rounded(QUANTITY_SIZE, (uint64_t)(bytes < 0 ? -bytes : bytes)).text : "0");
    buffer_printf(out, "%10s ", text.text);
}

static void write_line(int64_t first, int64_t last, const char *words, Buffer *out) {
    write_size(first, "", out);
    write_size(last, "", out);
    write_size(last - first, "+", out);
    buffer_printf(out, " %s\n", words);
}

static void write_table(const MemoryReading *first, const MemoryReading *last, bool has_others, Buffer *out) {
    buffer_printf(out, "\n%10s %10s %10s  Resident memory%s\n", "At first", "At last", "Growth",
                  has_others ? " of the largest JVM" : "");
    for (MemoryPart part = 0; part < MEMORY_PART_COUNT; part++) {
        if (last->tracks_native || (part != MEMORY_NATIVE && part != MEMORY_ALLOCATOR_FREE)) {
            write_line((int64_t)first->parts[part], (int64_t)last->parts[part], memory_part_names[part].words,
                       out);
        }
    }
    int64_t rest[] = {memory_reading_unexplained(first), memory_reading_unexplained(last)};
    bool needs_native =
        !last->tracks_native && rest[1] - rest[0] > NOTABLE_GROWTH_IN_MEGABYTES * (int64_t)MEGABYTE;
    write_line(rest[0], rest[1],
               needs_native ? "Unexplained; record with --nativemem to see what grows" : "Unexplained", out);
    write_line((int64_t)first->resident, (int64_t)last->resident, "In all", out);
}

void memory_ledger_write(const Profile *profile, Buffer *out) {
    Buffer chosen = {0};
    bool has_others = memory_facts_choose_readings(&profile->memory, &chosen);
    const MemoryReading *readings = BUFFER_ITEMS(&chosen, MemoryReading);
    if (chosen.size) {
        write_table(readings, readings + BUFFER_COUNT(&chosen, MemoryReading) - 1, has_others, out);
    }
    out->failed |= chosen.failed;
    buffer_free(&chosen);
}

/* Less what `base` has. */
static void write_parts_json(const MemoryReading *reading, const MemoryReading *base, JsonWriter *json) {
    json_int(json, "resident", (int64_t)reading->resident - (int64_t)base->resident);
    for (MemoryPart part = 0; part < MEMORY_PART_COUNT; part++) {
        json_int(json, memory_part_names[part].json,
                 (int64_t)reading->parts[part] - (int64_t)base->parts[part]);
    }
    json_int(json, "unexplained", memory_reading_unexplained(reading) - memory_reading_unexplained(base));
}

static void write_readings_json(const Profile *profile, const MemoryReading *readings, size_t count,
                                JsonWriter *json) {
    size_t points = MIN(count, MOST_POINTS);
    json_bool(json, "tracks_native", readings->tracks_native);
    json_begin_object(json, "growth_bytes");
    write_parts_json(&readings[count - 1], readings, json);
    json_end_object(json);
    json_begin_object(json, "titles");
    for (MemoryPart part = 0; part < MEMORY_PART_COUNT; part++) {
        json_string(json, memory_part_names[part].json, memory_part_names[part].words);
    }
    json_end_object(json);
    json_begin_array(json, "readings");
    for (size_t point = 0; point < points; point++) {
        const MemoryReading *reading = &readings[point * (count - 1) / MAX(points - 1, 1)];
        json_newline(json, 2);
        json_begin_object(json, NULL);
        json_int(json, "offset_ns", (int64_t)(reading->time - profile_time_range(profile).start));
        write_parts_json(reading, &(MemoryReading){0}, json);
        json_end_object(json);
    }
    json_end_array(json);
}

void memory_ledger_write_json(const Profile *profile, JsonWriter *json) {
    Buffer chosen = {0};
    memory_facts_choose_readings(&profile->memory, &chosen);
    if (chosen.size) {
        json_newline(json, 1);
        json_begin_object(json, "memory");
        write_readings_json(profile, BUFFER_ITEMS(&chosen, MemoryReading), BUFFER_COUNT(&chosen, MemoryReading),
                            json);
        json_end_object(json);
    }
    json->out->failed |= chosen.failed;
    buffer_free(&chosen);
}
