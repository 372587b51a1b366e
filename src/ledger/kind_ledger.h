/* The ledger's lines for the kinds other than CPU time. */
#pragma once

#include "base/quantity.h"
#include "jfr/schema.h"

typedef enum {
    ACCOUNT_WALL,
    ACCOUNT_ALLOC,
    ACCOUNT_LIVE,
    ACCOUNT_LOCK,
    ACCOUNT_EVENT,
    ACCOUNT_TRACE,
    ACCOUNT_SPAN,
    ACCOUNT_COUNT
} AccountId;

typedef struct {
    bool is_open;
    uint64_t offered, thinned;           /* events. Those that stay carry the weight of the thinned */
    uint64_t recorded, lost[LOSS_COUNT]; /* weights, in nanoseconds, bytes or events */
} Account;

typedef struct {
    Account of[ACCOUNT_COUNT];
} Accounts;

extern const struct AccountFacts {
    const char *kind, *title, *subject;
    QuantityKind quantity;
    const char *unit;
} account_facts[ACCOUNT_COUNT];

uint64_t account_lost(const Account *account);
void accounts_add(Accounts *sum, const Accounts *more);

/* Of what `sum` has as recorded, counts `part` as lost after all. The two may be the same. */
void accounts_lose(Accounts *sum, const Accounts *part, Loss reason);

/* These leave out the accounts that are not open. They append events, lines for people, and JSON members. */
void accounts_write(const Accounts *accounts, uint64_t start_ticks, uint64_t end_ticks, Buffer *out);
void accounts_describe(const Accounts *accounts, Buffer *out);
void accounts_write_json(const Accounts *accounts, Buffer *out);
