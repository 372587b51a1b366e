/* The cache is direct-mapped, and each entry is a seqlock: its sequence is odd while it is being written.
 * Nobody waits. A writer that finds it odd does nothing, and a reader that sees it change takes that for a
 * miss. */
#include "agent/walk/call_sites.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

#include "arch/frames.h"
#include "base/hash.h"

enum { SITE_BITS = 11, MOST_FRAMES = 14, WORDS = sizeof(Frame) / sizeof(uint64_t) };

typedef struct {
    alignas(64) _Atomic uint32_t sequence;
    _Atomic uint32_t count, compile_id, frame_size;
    _Atomic Address pc, nmethod;
    _Atomic uint64_t words[MOST_FRAMES * WORDS];
} CallSite;

#define GET(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define SET(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* Global, because all threads' signal handlers share it. */
static CallSite sites[1 << SITE_BITS];

static CallSite *site_for(Address pc) {
    return &sites[hash_word(0, pc) >> (64 - SITE_BITS)];
}

void call_sites_add(Address pc, Address nmethod, const Stack *stack, uint32_t first) {
    CallSite *site = site_for(pc);
    uint32_t count = stack->count - first, sequence = GET(site->sequence) & ~1u;
    if (count == 0 || count > MOST_FRAMES ||
        !atomic_compare_exchange_strong(&site->sequence, &sequence, sequence + 1)) {
        return;
    }
    atomic_thread_fence(memory_order_release); /* pairs with the acquire fence in look_up */
    SET(site->count, count);
    SET(site->compile_id, load_u32(nmethod + vm.nmethod.compile_id));
    SET(site->frame_size, (uint32_t)blob_frame_size(nmethod));
    SET(site->pc, pc);
    SET(site->nmethod, nmethod);
    for (uint32_t i = 0; i < count * WORDS; i++) {
        uint64_t word;
        memcpy(&word, (const char *)(stack->frames + first) + i * sizeof word, sizeof word);
        SET(site->words[i], word);
    }
    /* Pairs with the acquire load in look_up. */
    atomic_store_explicit(&site->sequence, sequence + 2, memory_order_release);
}

/* Pushes the call's frames and returns the size of its stack frame, or returns 0 for a miss. The address may
 * have been reused for another nmethod, so the compile id is checked, unless it equals `checked`, the last one
 * that passed in this walk. */
static size_t look_up(Address pc, Stack *stack, uint32_t *checked) {
    CallSite *site = site_for(pc);
    /* Pairs with the release store in call_sites_add. */
    uint32_t sequence = atomic_load_explicit(&site->sequence, memory_order_acquire);
    uint32_t count = GET(site->count), compile_id = GET(site->compile_id), frame_size = GET(site->frame_size);
    if (sequence % 2 || GET(site->pc) != pc || count > stack->limit - stack->count ||
        (compile_id != *checked && !code_is_in_compilation(pc, GET(site->nmethod), compile_id))) {
        return 0;
    }
    char *out = (char *)(stack->frames + stack->count);
    for (uint32_t i = 0; i < count * WORDS; i++) {
        uint64_t word = GET(site->words[i]);
        memcpy(out + i * sizeof word, &word, sizeof word);
    }
    /* Pairs with the release fence in call_sites_add. */
    atomic_thread_fence(memory_order_acquire);
    if (GET(site->sequence) != sequence) {
        return 0;
    }
    stack->count += count;
    *checked = compile_id;
    return frame_size;
}

/* This works on a local copy of the Stack struct, which the compiler can keep in registers. */
void call_sites_follow(Walk *walk) {
    Stack stack = {walk->stack->frames, walk->stack->count, .limit = walk->stack->limit};
    uint32_t checked = UINT32_MAX;
    size_t passed = 0;
    size_t room = walk->cont_entry ? walk->cont_entry - walk->at.sp : SIZE_MAX;
    for (size_t size, pc = walk->at.pc; passed < room && (size = look_up(pc, &stack, &checked));) {
        passed += size;
        pc = return_address_below(walk->at.sp + passed);
    }
    walk->stack->count = stack.count;
    walk->at = passed ? caller_past(walk->at, passed) : walk->at;
}
