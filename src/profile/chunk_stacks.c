/* Turns a chunk's stacks into the profile's. They make up most of a recording. */
#include "base/min_max.h"
#include "base/parallel.h"
#include "base/stream.h"
#include "profile/chunk_frames.h"
#include "profile/constructors.h"

/* An entry of `recorded_stacks` is one of these, or else FIRST_NUMBER plus the profile's number. */
enum { UNREAD, ASKED_FOR, FIRST_NUMBER };

static void push(Constants *constants, uint32_t site) {
    buffer_append(&constants->sites, &site, sizeof site);
}

static bool same_name(const Profile *profile, uint32_t left, uint32_t right) {
    return left && right && profile_site(profile, left)->name == profile_site(profile, right)->name;
}

/* Writers differ on whether a traced method is in its own stack, so a leaf that is there already is not added.
 */
static void read_frames(Constants *constants, const Row *stack, uint32_t leaf, uint64_t dropped) {
    const Type *type;
    uint64_t count;
    Cursor in = row_array(stack, row_find(stack, "frames"), &count, &type);
    for (Row frame; dropped > 0 && row_read(&frame, stack->chunk, type, &in); dropped--) {
        count--;
    }
    frames_scan(constants, type, in, count, &constants->sites, &constants->unknown_frames);
    frames_resolve(constants, &constants->sites, &constants->unknown_frames);
    uint32_t *sites = BUFFER_ITEMS(&constants->sites, uint32_t);
    if (leaf && BUFFER_COUNT(&constants->sites, uint32_t) > 1 &&
        same_name(constants->profile, sites[1], leaf)) {
        constants->sites.size -= sizeof *sites;
        memmove(sites, sites + 1, constants->sites.size);
    }
    if (count == 0 || row_named(stack, "truncated")) {
        push(constants, profile_add_label(constants->profile, text_of(count ? "[truncated]" : "[no_stack]")));
    }
}

static void mark_doubtful(Constants *constants, Basis doubt) {
    uint32_t *numbers = BUFFER_ITEMS(&constants->sites, uint32_t);
    for (size_t i = 0; i < BUFFER_COUNT(&constants->sites, uint32_t) && numbers[i]; i++) {
        Site site = *profile_site(constants->profile, numbers[i]);
        if (site.type == FRAME_TYPE_INLINED || site.type == FRAME_TYPE_JIT || site.type == FRAME_TYPE_C1) {
            site.doubt = doubt;
            numbers[i] = profile_add_site(constants->profile, site);
            return;
        }
    }
}

/* 0 if it changes nothing. */
static uint32_t telling_attribution(const Constants *constants, uint32_t attribution) {
    return basis_is_doubtful(attributor_get(constants->attributor, attribution).basis) ||
                   attributor_changes_stack(constants->attributor, attribution)
               ? attribution
               : 0;
}

static uint32_t add_stack(Constants *constants, const Row *event, int position, StackEdits edits) {
    Basis basis = attributor_get(constants->attributor, edits.attribution).basis;
    Row stack;
    buffer_clear(&constants->sites);
    if (edits.leaf) {
        push(constants, edits.leaf);
    }
    bool is_there = row_follow(event, position, &stack);
    constants->stacks_read++;
    constants->unresolved += !is_there && row_number(event, position);
    if (is_there && edits.attribution && event->type->members[position].pooled) {
        Cursor attributed =
            attributor_stack(constants->attributor, stack.type, row_number(event, position), edits.attribution);
        row_read(&stack, event->chunk, stack.type, &attributed);
    }
    ConstructorFrames constructors = {0};
    if (edits.rule && is_there) {
        constructors = constructors_find(&stack, edits.rule, event, edits.leaf_class);
    }
    constants->profile->failed |= constructors.failed;
    if (constructors.is_duplicate) {
        return 0;
    }
    read_frames(constants, &stack, edits.leaf, constructors.dropped);
    if (basis_is_doubtful(basis)) {
        mark_doubtful(constants, basis);
    }
    return profile_add_stack(constants->profile, &constants->sites);
}

/* NULL if the chunk lacks the stack. */
static uint32_t *recorded_stack(const Constants *constants, uint64_t key) {
    uint32_t number = constant_index_find(&constants->stack_type->constants, key);
    return number ? BUFFER_ITEMS(&constants->recorded_stacks, uint32_t) + number : NULL;
}

uint32_t constants_stack(Constants *constants, const Row *event, int position, StackEdits edits) {
    edits.attribution = edits.attribution ? telling_attribution(constants, edits.attribution) : 0;
    uint64_t key = row_number(event, position);
    bool is_as_recorded = !edits.leaf && !edits.attribution && !edits.rule && position >= 0 && event->type &&
                          constants_is_stack_key(constants, &event->type->members[position]);
    uint32_t *recorded = is_as_recorded ? recorded_stack(constants, key) : NULL, number;
    if (recorded) {
        *recorded =
            *recorded >= FIRST_NUMBER ? *recorded : FIRST_NUMBER + add_stack(constants, event, position, edits);
        return *recorded - FIRST_NUMBER;
    }
    key = hash_word(hash_word(0, key), (uint64_t)edits.attribution << 32 | edits.leaf);
    key = edits.rule ? hash_word(key, (uintptr_t)edits.rule) : key;
    return constants_cached(&constants->stacks, key, &number)
               ? number
               : constants_cache(constants, &constants->stacks, key,
                                 add_stack(constants, event, position, edits));
}

void constants_ask_for_all_stacks(Constants *constants) {
    BUFFER_FOR_EACH(uint32_t, recorded, &constants->recorded_stacks) {
        *recorded = MAX(*recorded, ASKED_FOR);
    }
}

void constants_ask_for_stack(Constants *constants, uint64_t key, uint32_t attribution) {
    uint32_t *recorded = telling_attribution(constants, attribution) ? NULL : recorded_stack(constants, key);
    if (recorded) {
        *recorded = MAX(*recorded, ASKED_FOR);
    }
}

enum { STACKS_IN_A_BATCH = 256, BYTES_IN_A_BATCH = 64 * KILOBYTE, BATCHES_IN_A_ROUND = 16 };

/* Adjacent stacks of the chunk, which one thread scans. */
typedef struct {
    const Constants *constants;
    uint32_t first, end; /* constants' numbers */
    uint32_t read[STACKS_IN_A_BATCH];
    TextList stacks;                  /* the sites of each in `read` */
    Buffer unknown_frames, truncated; /* the latter has the position of each site that is to say so */
} Batch;

/* A boolean, and then an array of structs. */
static bool has_usual_stacks(const Constants *constants) {
    const Types *types = &constants->attributor->chunk->types;
    const Type *type = constants->stack_type;
    return type->member_count == 2 && types_member(types, type, "truncated") == 0 &&
           types_member(types, type, "frames") == 1 && type->members[0].encoding == ENCODING_8 &&
           !type->members[0].array && type->members[1].array && type->members[1].encoding == ENCODING_STRUCT;
}

static void scan_batch(void *batches, size_t item) {
    Batch *batch = (Batch *)batches + item;
    const Constants *constants = batch->constants;
    const Chunk *chunk = constants->attributor->chunk;
    const ConstantIndex *index = &constants->stack_type->constants;
    Buffer *sites = &batch->stacks.bytes;
    for (uint32_t number = batch->first; number < batch->end; number++) {
        Cursor in = chunk_cursor_at(chunk, constant_index_offset(index, number));
        bool is_asked_for = BUFFER_ITEMS(&constants->recorded_stacks, uint32_t)[number] == ASKED_FOR;
        bool is_truncated = is_asked_for && cursor_fixed(&in, 1);
        uint64_t count = is_asked_for ? chunk_count(chunk, &in) : 0;
        if (count) {
            frames_scan(constants, constants->stack_type->members[1].type, in, count, sites,
                        &batch->unknown_frames);
            buffer_append(&batch->truncated, &(size_t){BUFFER_COUNT(sites, uint32_t)},
                          is_truncated ? sizeof(size_t) : 0);
            buffer_append(sites, &(uint32_t){0}, is_truncated ? sizeof(uint32_t) : 0);
            batch->read[text_list_count(&batch->stacks)] = number;
            text_list_end(&batch->stacks);
        }
    }
}

static void resolve_batch(Constants *constants, Batch *batch) {
    Profile *profile = constants->profile;
    uint32_t *sites = BUFFER_ITEMS(&batch->stacks.bytes, uint32_t);
    profile->failed |= text_list_has_failed(&batch->stacks) || batch->truncated.failed;
    frames_resolve(constants, &batch->stacks.bytes, &batch->unknown_frames);
    for (size_t i = 0; !profile->failed && i < BUFFER_COUNT(&batch->truncated, size_t); i++) {
        sites[BUFFER_ITEMS(&batch->truncated, size_t)[i]] = profile_add_label(profile, text_of("[truncated]"));
    }
    buffer_clear(&batch->truncated);
}

static void add_batch(Constants *constants, Batch *batch) {
    uint32_t numbers[STACKS_IN_A_BATCH];
    profile_add_stacks(constants->profile, &batch->stacks, numbers);
    for (size_t i = 0; i < text_list_count(&batch->stacks); i++) {
        BUFFER_ITEMS(&constants->recorded_stacks, uint32_t)[batch->read[i]] = FIRST_NUMBER + numbers[i];
        constants->stacks_read++;
    }
    text_list_clear(&batch->stacks);
}

/* What has been read of a large chunk need not stay in memory. The kernel maps pages around each fault, so this
 * goes back further than the last round. */
static void evict_before(const Constants *constants, uint32_t number) {
    enum { LARGE_CHUNK = 16 * MEGABYTE, REACH = 8 * MEGABYTE };
    const Chunk *chunk = constants->attributor->chunk;
    const ConstantIndex *index = &constants->stack_type->constants;
    if (chunk->is_mapped && chunk->bytes.size > LARGE_CHUNK) {
        size_t end = constant_index_offset(index, MIN(number, constant_index_count(index)));
        stream_evict((Text){chunk->bytes.data + end - MIN(end, REACH), MIN(end, REACH)});
    }
}

/* Starts to scan as many as `most` batches, from the constant `next` on. */
static void start_round(Work *round, const Constants *constants, Batch *batches, size_t most, uint32_t *next) {
    *round = (Work){scan_batch, batches, .count = 0};
    const ConstantIndex *index = &constants->stack_type->constants;
    for (; round->count < MIN(most, BATCHES_IN_A_ROUND) && *next <= constant_index_count(index);
         round->count++) {
        Batch *batch = &batches[round->count];
        batch->constants = constants;
        batch->first = (*next)++;
        while (*next <= constant_index_count(index) && *next - batch->first < STACKS_IN_A_BATCH &&
               constant_index_offset(index, *next) - constant_index_offset(index, batch->first) <
                   BYTES_IN_A_BATCH) {
            ++*next;
        }
        batch->end = *next;
    }
    parallel_start(round);
}

/* One round's stacks are added while the next is scanned. New frames are resolved in between, when no thread
 * reads their table. At first all frames are new, so the rounds begin small. */
void constants_read_asked_stacks(Constants *constants) {
    Buffer memory = {0};
    Batch *batches =
        has_usual_stacks(constants) ? buffer_extend(&memory, 2 * sizeof(Batch[BATCHES_IN_A_ROUND])) : NULL;
    if (!batches) {
        return; /* each is then read when it is needed */
    }
    uint32_t next = 1;
    Work round;
    for (start_round(&round, constants, batches, 1, &next); round.count;) {
        parallel_finish(&round);
        Batch *scanned = round.state, *end = scanned + round.count;
        for (Batch *batch = scanned; batch < end; batch++) {
            resolve_batch(constants, batch);
        }
        uint32_t reached = next;
        start_round(&round, constants, scanned == batches ? batches + BATCHES_IN_A_ROUND : batches,
                    constants->profile->failed ? 0 : 2 * round.count, &next);
        for (Batch *batch = scanned; batch < end; batch++) {
            add_batch(constants, batch);
        }
        evict_before(constants, reached);
    }
    BUFFER_FOR_EACH(Batch, batch, &memory) {
        text_list_free(&batch->stacks);
        buffer_free(&batch->unknown_frames);
        buffer_free(&batch->truncated);
    }
    buffer_free(&memory);
}
