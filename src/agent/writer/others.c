#include "agent/writer/others.h"

#include <unistd.h>

#include "agent/buffer/memory_shares.h"
#include "base/min_max.h"

static bool prepare_rings(Inbox *inbox, const Options *options) {
    size_t largest = largest_observation(options->stack_depth);
    size_t bytes = MAX(share_of(options, SHARE_OTHER_RINGS), 5 * largest);
    if (!inbox->other_rings.count &&
        !rings_init(&inbox->other_rings, bytes, largest, (size_t)sysconf(_SC_NPROCESSORS_ONLN))) {
        inbox->other_rings.count = 0;
    }
    return inbox->other_rings.count > 0;
}

bool others_prepare(Others *others, const Options *options, const Kinds *kinds, Tracker *tracker) {
    Desk *desk = &others->desk;
    bool needs_shelf = (kinds->wall || kinds->live) && !desk->shelf.nodes;
    bool needs_wall = kinds->wall && !others->wall.watches,
         needs_census = kinds->live && !others->census.origins;
    others->observations.desk = desk;
    if (!prepare_rings(desk->inbox, options) ||
        ((kinds->wall || kinds->lock) && !waiters_prepare(&others->waiters, &others->observations, kinds)) ||
        (needs_shelf && !shelf_init(&desk->shelf, share_of(options, SHARE_SHELF))) ||
        (needs_wall && !wall_init(&others->wall, desk, kinds, options->native_stacks != CSTACK_NO))) {
        return false;
    }
    if (needs_census && !census_init(&others->census, desk, tracker)) {
        if (needs_wall) {
            wall_free(&others->wall);
        }
        return false;
    }
    others->observations = (Observations){desk, &others->census, .filter = others->wall.filter};
    desk->inbox->wall_interval = kinds->wall;
    desk_account(desk, ACCOUNT_WALL)->is_open = kinds->wall;
    desk_account(desk, ACCOUNT_ALLOC)->is_open = kinds->alloc;
    desk_account(desk, ACCOUNT_LIVE)->is_open = kinds->live;
    desk_account(desk, ACCOUNT_LOCK)->is_open = kinds->lock;
    desk_account(desk, ACCOUNT_EVENT)->is_open = *kinds->counted;
    desk_account(desk, ACCOUNT_TRACE)->is_open = *kinds->trace;
    return true;
}

void others_free(Others *others) {
    waiters_free(&others->waiters);
    wall_free(&others->wall);
    census_free(&others->census);
    shelf_free(&others->desk.shelf);
    buffer_free(&others->desk.unshelved);
    rings_free(&others->desk.inbox->other_rings);
}
