#include "ledger/cpu_ledger.h"

#include "base/quantity.h"
#include "jfr/wire.h"

static uint64_t sum_of(const uint64_t lost[LOSS_COUNT]) {
    uint64_t sum = 0;
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        sum += lost[reason];
    }
    return sum;
}

void sample_ledger_add(SampleLedger *sum, const SampleLedger *more) {
    sum->cpu += more->cpu;
    sum->recorded += more->recorded;
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        sum->lost[reason] += more->lost[reason];
    }
}

uint64_t sample_ledger_lost(const SampleLedger *ledger) {
    return sum_of(ledger->lost);
}

void sample_ledger_lose_recorded(SampleLedger *ledger, Loss reason) {
    ledger->lost[reason] += ledger->recorded;
    ledger->recorded = 0;
}

void sample_ledger_write(const SampleLedger *ledger, Buffer *out) {
    wire_number(out, ledger->cpu);
    wire_number(out, ledger->recorded);
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        wire_number(out, ledger->lost[reason]);
    }
}

void cpu_ledger_add(CpuLedger *cpu_ledger, const SampleLedger *ledger, uint64_t interval) {
    cpu_ledger->process += ledger->cpu;
    cpu_ledger->recorded += ledger->recorded * interval;
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        cpu_ledger->lost[reason] += ledger->lost[reason] * interval;
    }
}

uint64_t cpu_ledger_lost(const CpuLedger *cpu_ledger) {
    return sum_of(cpu_ledger->lost);
}

uint64_t cpu_ledger_unsampled(const CpuLedger *cpu_ledger) {
    uint64_t seen = cpu_ledger->recorded + cpu_ledger_lost(cpu_ledger);
    return cpu_ledger->process > seen ? cpu_ledger->process - seen : 0;
}

static void describe_part(Buffer *out, const char *name, uint64_t time, uint64_t whole, const char *why) {
    buffer_printf(out, "  %-10s %9s %7s%s%s\n", name,
                  time ? quantity_rounded(QUANTITY_DURATION, time).text : "0", quantity_share(time, whole).text,
                  *why ? "  " : "", why);
}

void cpu_ledger_describe(const CpuLedger *cpu_ledger, Buffer *out) {
    buffer_printf(out, "CPU time     %9s\n", quantity_rounded(QUANTITY_DURATION, cpu_ledger->process).text);
    describe_part(out, "recorded", cpu_ledger->recorded, cpu_ledger->process, "");
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        if (cpu_ledger->lost[reason]) {
            describe_part(out, "lost", cpu_ledger->lost[reason], cpu_ledger->process, loss_names[reason].words);
        }
    }
    if (!cpu_ledger_lost(cpu_ledger)) {
        describe_part(out, "lost", 0, cpu_ledger->process, "");
    }
    describe_part(out, "unsampled", cpu_ledger_unsampled(cpu_ledger), cpu_ledger->process, "");
}

void cpu_ledger_write_json(const CpuLedger *cpu_ledger, const char *key, JsonWriter *json) {
    json_begin_object(json, key);
    json_uint(json, "process_ns", cpu_ledger->process);
    json_uint(json, "recorded_ns", cpu_ledger->recorded);
    json_uint(json, "lost_ns", cpu_ledger_lost(cpu_ledger));
    json_uint(json, "unsampled_ns", cpu_ledger_unsampled(cpu_ledger));
    json_begin_object(json, "lost_ns_by_reason");
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        json_uint(json, loss_names[reason].json, cpu_ledger->lost[reason]);
    }
    json_end_object(json);
    json_end_object(json);
}
