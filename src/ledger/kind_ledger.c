#include "ledger/kind_ledger.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/min_max.h"
#include "jfr/wire.h"

uint64_t kind_ledger_lost(const KindLedger *ledger) {
    uint64_t sum = 0;
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        sum += ledger->lost[reason];
    }
    return sum;
}

void kind_ledgers_add(KindLedgers *sum, const KindLedgers *more) {
    FOR_EACH_KIND(id) {
        KindLedger *ledger = &sum->of[id];
        ledger->is_enabled |= more->of[id].is_enabled;
        ledger->offered += more->of[id].offered;
        ledger->thinned += more->of[id].thinned;
        ledger->recorded += more->of[id].recorded;
        for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
            ledger->lost[reason] += more->of[id].lost[reason];
        }
    }
}

void kind_ledgers_lose(KindLedgers *sum, const KindLedgers *part, Loss reason) {
    FOR_EACH_KIND(id) {
        sum->of[id].lost[reason] += part->of[id].recorded;
        sum->of[id].recorded -= part->of[id].recorded;
    }
}

void kind_ledgers_write(const KindLedgers *kind_ledgers, uint64_t start_ticks, uint64_t end_ticks,
                        Buffer *out) {
    FOR_EACH_KIND(id) {
        const KindLedger *ledger = &kind_ledgers->of[id];
        if (ledger->is_enabled) {
            size_t record = wire_begin_record(out, TYPE_KIND_LEDGER);
            wire_number(out, start_ticks);
            wire_number(out, end_ticks - start_ticks);
            wire_string(out, text_of(kind_table[id].name));
            wire_number(out, ledger->offered);
            wire_number(out, ledger->thinned);
            wire_number(out, ledger->recorded);
            for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
                wire_number(out, ledger->lost[reason]);
            }
            wire_end_record(out, record);
        }
    }
}

static QuantityText amount(KindId id, uint64_t weight) {
    QuantityKind kind = kind_table[id].ledger.unit;
    return weight && kind != QUANTITY_COUNT ? quantity_rounded(kind, weight)
                                            : quantity_exact(QUANTITY_COUNT, weight);
}

static void describe_thinning(const KindLedger *ledger, Buffer *out) {
    uint64_t kept = ledger->offered - MIN(ledger->thinned, ledger->offered);
    if (kept && kept <= ledger->offered / 3) {
        buffer_printf(out, "          sampled 1 in %" PRIu64, (ledger->offered + kept / 2) / kept);
    } else { /* a whole ratio would be too coarse */
        buffer_printf(out, "          sampled %s of the events", quantity_share(kept, ledger->offered).text);
    }
    buffer_printf(out, "; totals are scaled up");
}

static void describe(KindId id, const KindLedger *ledger, Buffer *out) {
    uint64_t whole = ledger->recorded + kind_ledger_lost(ledger);
    buffer_printf(out, "%-12s %9s", kind_table[id].ledger.title, amount(id, whole).text);
    if (ledger->thinned) {
        describe_thinning(ledger, out);
    }
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        if (ledger->lost[reason]) {
            buffer_printf(out, "\n  lost       %9s %7s  %s", amount(id, ledger->lost[reason]).text,
                          quantity_share(ledger->lost[reason], whole).text, loss_names[reason].words);
        }
    }
    buffer_printf(out, "%s\n", kind_ledger_lost(ledger) ? "" : "\n  lost               0    0.0%");
}

void kind_ledgers_describe(const KindLedgers *kind_ledgers, Buffer *out) {
    FOR_EACH_KIND(id) {
        if (kind_ledgers->of[id].is_enabled) {
            describe(id, &kind_ledgers->of[id], out);
        }
    }
}

static const char *json_unit(KindId id) {
    QuantityKind unit = kind_table[id].ledger.unit;
    return unit == QUANTITY_DURATION ? "ns" : unit == QUANTITY_SIZE ? "bytes" : "events";
}

static void write_json(KindId id, const KindLedger *ledger, JsonWriter *json) {
    char key[32];
    json_begin_object(json, kind_table[id].name);
    json_uint(json, "offered", ledger->offered);
    json_uint(json, "thinned", ledger->thinned);
    snprintf(key, sizeof key, "recorded_%s", json_unit(id));
    json_uint(json, key, ledger->recorded);
    snprintf(key, sizeof key, "lost_%s", json_unit(id));
    json_uint(json, key, kind_ledger_lost(ledger));
    snprintf(key, sizeof key, "lost_%s_by_reason", json_unit(id));
    json_begin_object(json, key);
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        json_uint(json, loss_names[reason].json, ledger->lost[reason]);
    }
    json_end_object(json);
    json_end_object(json);
}

void kind_ledgers_write_json(const KindLedgers *kind_ledgers, JsonWriter *json) {
    FOR_EACH_KIND(id) {
        if (kind_ledgers->of[id].is_enabled) {
            write_json(id, &kind_ledgers->of[id], json);
        }
    }
}
