#include "agent/status.h"

#include <inttypes.h>

#include "agent/output.h"
#include "base/memory.h"
#include "base/unicode.h"

uint64_t status_count_samples(const Recording *recording, const WriterReport *report) {
    uint64_t samples = report->ledger.recorded;
    FOR_EACH_KIND(id) {
        const Kind *kind = &kind_table[id];
        const KindLedger *ledger = &report->kind_ledgers.of[id];
        uint64_t interval = recording->config.kinds.interval[id];
        if (kind->by_clock && kind->ledger.unit == QUANTITY_DURATION) {
            samples += interval ? ledger->recorded / interval : 0;
        } else if (interval && !kind->record.needs) { /* else they were counted under the kind it needs */
            samples += ledger->offered - ledger->thinned;
        }
    }
    return samples;
}

void status_describe(const Recording *recording, const WriterReport *report, Buffer *out) {
    const Options *options = &recording->options;
    bool running = recording->writer != NULL;
    uint64_t duration = recording_duration(recording);
    char path[PATH_MAX] = "";
    if (recording->resume.store) {
        store_path(recording->resume.store, path);
    }
    if (output_is_converted(options)) {
        memcpy(path, options->file, sizeof path);
    }
    const RecordingConfig *config = &recording->config;
    uint64_t interval = config->kinds.interval[KIND_CPU];
    CpuLedger cpu_ledger = {0};
    cpu_ledger_add(&cpu_ledger, &report->ledger, interval);

    buffer_printf(out, "Profiling %s %s", running ? "is running for" : "stopped after",
                  quantity_rounded(QUANTITY_DURATION, duration).text);
    if (interval) {
        buffer_printf(out, ": %" PRIu64 " sample%s, one for each %s of CPU time, by %s",
                      report->ledger.recorded, report->ledger.recorded == 1 ? "" : "s",
                      quantity_rounded(QUANTITY_DURATION, interval).text, config->engine);
    }
    buffer_printf(out, "\n");
    buffer_printf(out, "File         ");
    unicode_append_printable(out, text_of(*path ? path : "none; `jplumb dump -f FILE` saves the recording"));
    buffer_printf(out, "\nMemory       %s of %s\n", quantity_rounded(QUANTITY_SIZE, memory_used()).text,
                  quantity_rounded(QUANTITY_SIZE, options->memory_limit).text);
    if (interval) {
        cpu_ledger_describe(&cpu_ledger, out);
    }
    kind_ledgers_describe(&report->kind_ledgers, out);
    if (*report->write_error.text) {
        buffer_printf(out, "Trouble      %s\n", report->write_error.text);
    }
    buffer_append_byte(out, '\0');

    JsonWriter json = {.out = out};
    json_begin_object(&json, NULL);
    json_uint(&json, "recording", recording->serial);
    json_bool(&json, "running", running);
    json_uint(&json, "duration_ns", duration);
    json_uint(&json, "interval_ns", interval);
    json_string(&json, "engine", config->engine);
    json_uint(&json, "samples", report->ledger.recorded);
    json_uint(&json, "methods_read", report->methods_read);
    json_uint(&json, "memory_bytes", memory_used());
    cpu_ledger_write_json(&cpu_ledger, "cpu", &json);
    kind_ledgers_write_json(&report->kind_ledgers, &json);
    json_string(&json, "file", path);
    json_string(&json, "trouble", report->write_error.text);
    json_end_object(&json);
}
