#include "ledger/cpu_ledger.h"

#include <inttypes.h>

#include "base/quantity.h"
#include "jfr/wire.h"

static uint64_t sum_of(const uint64_t lost[LOSS_COUNT]) {
    uint64_t sum = 0;
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        sum += lost[reason];
    }
    return sum;
}

void tally_add(Tally *sum, const Tally *more) {
    sum->cpu += more->cpu;
    sum->recorded += more->recorded;
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        sum->lost[reason] += more->lost[reason];
    }
}

uint64_t tally_lost(const Tally *tally) {
    return sum_of(tally->lost);
}

void tally_lose_recorded(Tally *tally, Loss reason) {
    tally->lost[reason] += tally->recorded;
    tally->recorded = 0;
}

void tally_write(const Tally *tally, Buffer *out) {
    wire_number(out, tally->cpu);
    wire_number(out, tally->recorded);
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        wire_number(out, tally->lost[reason]);
    }
}

void balance_add(Balance *balance, const Tally *tally, uint64_t interval) {
    balance->process += tally->cpu;
    balance->recorded += tally->recorded * interval;
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        balance->lost[reason] += tally->lost[reason] * interval;
    }
}

uint64_t balance_lost(const Balance *balance) {
    return sum_of(balance->lost);
}

uint64_t balance_unsampled(const Balance *balance) {
    uint64_t seen = balance->recorded + balance_lost(balance);
    return balance->process > seen ? balance->process - seen : 0;
}

static void describe_part(Buffer *out, const char *name, uint64_t time, uint64_t whole, const char *why) {
    buffer_printf(out, "  %-10s %9s %7s%s%s\n", name,
                  time ? quantity_rounded(QUANTITY_DURATION, time).text : "0", quantity_share(time, whole).text,
                  *why ? "  " : "", why);
}

void balance_describe(const Balance *balance, Buffer *out) {
    buffer_printf(out, "CPU time     %9s\n", quantity_rounded(QUANTITY_DURATION, balance->process).text);
    describe_part(out, "recorded", balance->recorded, balance->process, "");
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        if (balance->lost[reason]) {
            describe_part(out, "lost", balance->lost[reason], balance->process, loss_names[reason].words);
        }
    }
    if (!balance_lost(balance)) {
        describe_part(out, "lost", 0, balance->process, "");
    }
    describe_part(out, "unsampled", balance_unsampled(balance), balance->process, "");
}

void balance_write_json(const Balance *balance, Buffer *out) {
    buffer_printf(out,
                  "{\"process_ns\": %" PRIu64 ", \"recorded_ns\": %" PRIu64 ", \"lost_ns\": %" PRIu64
                  ", \"unsampled_ns\": %" PRIu64 ", \"lost_ns_by_reason\": {",
                  balance->process, balance->recorded, balance_lost(balance), balance_unsampled(balance));
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        buffer_printf(out, "%s\"%s\": %" PRIu64, reason ? ", " : "", loss_names[reason].json,
                      balance->lost[reason]);
    }
    buffer_printf(out, "}}");
}
