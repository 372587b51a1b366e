/* The ledger's lines for the kinds other than CPU time. */
#pragma once

#include "base/json.h"
#include "jfr/schema.h"
#include "kinds/kinds.h"

typedef struct {
    bool is_enabled;
    uint64_t offered, thinned;           /* events seen, and those skipped; the rest carry their weight */
    uint64_t recorded, lost[LOSS_COUNT]; /* weights, in nanoseconds, bytes or events */
} KindLedger;

typedef struct {
    KindLedger of[KIND_COUNT];
} KindLedgers;

uint64_t kind_ledger_lost(const KindLedger *ledger);
void kind_ledgers_add(KindLedgers *sum, const KindLedgers *more);

/* Moves the weight that `part` recorded from recorded to lost in `sum`. The two may be the same. */
void kind_ledgers_lose(KindLedgers *sum, const KindLedgers *part, Loss reason);

/* These append JFR events, lines of text, and JSON members, for the kinds that are enabled. */
void kind_ledgers_write(const KindLedgers *kind_ledgers, uint64_t start_ticks, uint64_t end_ticks, Buffer *out);
void kind_ledgers_describe(const KindLedgers *kind_ledgers, Buffer *out);
void kind_ledgers_write_json(const KindLedgers *kind_ledgers, JsonWriter *json);
