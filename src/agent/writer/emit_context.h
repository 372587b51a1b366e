/* What the writer lends to the parts that write the kinds other than CPU time, on its thread. */
#pragma once

#include "agent/buffer/sample_buffers.h"
#include "agent/writer/code_capture.h"
#include "agent/writer/ledger.h"
#include "agent/writer/stack_trie.h"

typedef struct Desk {
    Inbox *inbox;
    Names *names;
    Ledger *ledger;
    Evidence *evidence;
    Buffer *out;
    uint64_t origin; /* the clock_now time of tick 0 */

    /* Call before each event. It may flush, which voids all keys. False if the disk is too far behind,
     * which for an urgent event is as far as for a CPU sample. */
    bool (*make_room)(void *writer, bool is_urgent);
    void *writer;
    bool unbatched; /* each wall-clock sample is an event of its own, of the type that older viewers know */

    Shelf shelf;
    Buffer unshelved;
} Desk;

static inline Account *desk_account(const Desk *desk, AccountId id) {
    return &desk->ledger->accounts.of[id];
}

/* Makes room for an event, and counts its weight as recorded or as lost. */
static inline bool desk_admit(const Desk *desk, AccountId id, uint64_t weight) {
    bool room = desk->make_room(desk->writer, false);
    Account *account = desk_account(desk, id);
    *(room ? &account->recorded : &account->lost[LOSS_DISK]) += weight;
    return room;
}

/* Wall-clock samples of one stack, at even steps. */
typedef struct {
    uint64_t first, span; /* in ticks */
    uint64_t count, state;
} WallRun;

/* The last two are keys. */
void desk_write_wall(const Desk *desk, WallRun run, uint64_t thread, uint64_t stack);

/* The key of a stack on the shelf. Like names_stack it can void other keys, so ask for it first. */
static inline uint64_t desk_shelved_stack(Desk *desk, uint32_t number, bool truncated) {
    shelf_get(&desk->shelf, number, &desk->unshelved);
    desk->names->pools.failed |= desk->unshelved.failed;
    return names_stack(desk->names, BUFFER_ITEMS(&desk->unshelved, Frame),
                       BUFFER_COUNT(&desk->unshelved, Frame), truncated);
}
