#include "agent/writer/others.h"

#include <unistd.h>

#include "agent/buffer/memory_shares.h"
#include "base/min_max.h"

static bool prepare_rings(SampleBuffers *buffers, const Options *options) {
    size_t largest = largest_observation(options->stack_depth);
    size_t bytes = MAX(share_of(options, SHARE_OTHER_RINGS), 5 * largest);
    if (!buffers->other_rings.count &&
        !rings_init(&buffers->other_rings, bytes, largest, (size_t)sysconf(_SC_NPROCESSORS_ONLN))) {
        buffers->other_rings.count = 0;
    }
    return buffers->other_rings.count > 0;
}

bool others_prepare(Others *others, const Options *options, const KindSet *kinds, LiveTable *table) {
    EmitContext *context = &others->context;
    bool needs_shelf = (kinds->interval[KIND_WALL] || kinds->interval[KIND_LIVE]) && !context->stacks.nodes;
    bool needs_wall = kinds->interval[KIND_WALL] && !others->wall.watches,
         needs_census = kinds->interval[KIND_LIVE] && !others->snapshot.origins;
    others->observations.context = context;
    if (!prepare_rings(context->buffers, options) ||
        ((kinds->interval[KIND_WALL] || kinds->interval[KIND_LOCK]) &&
         !waiters_prepare(&others->waiters, &others->observations, kinds)) ||
        (needs_shelf && !stack_trie_init(&context->stacks, share_of(options, SHARE_STACK_TRIE))) ||
        (needs_wall && !wall_init(&others->wall, context, kinds, options->native_stacks != CSTACK_NO))) {
        return false;
    }
    if (needs_census && !snapshot_init(&others->snapshot, context, table)) {
        if (needs_wall) {
            wall_free(&others->wall);
        }
        return false;
    }
    others->observations = (Observations){context, &others->snapshot, .filter = others->wall.filter};
    context->buffers->wall_interval = kinds->interval[KIND_WALL];
    desk_account(context, KIND_WALL)->is_enabled = kinds->interval[KIND_WALL];
    desk_account(context, KIND_ALLOC)->is_enabled = kinds->interval[KIND_ALLOC];
    desk_account(context, KIND_LIVE)->is_enabled = kinds->interval[KIND_LIVE];
    desk_account(context, KIND_LOCK)->is_enabled = kinds->interval[KIND_LOCK];
    desk_account(context, KIND_COUNTED)->is_enabled = *kinds->counted;
    desk_account(context, KIND_TRACE)->is_enabled = *kinds->trace;
    return true;
}

void others_free(Others *others) {
    waiters_free(&others->waiters);
    wall_free(&others->wall);
    snapshot_free(&others->snapshot);
    stack_trie_free(&others->context.stacks);
    buffer_free(&others->context.scratch);
    rings_free(&others->context.buffers->other_rings);
}
