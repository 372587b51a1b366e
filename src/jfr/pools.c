#include "jfr/pools.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "jfr/wire.h"

/* async-profiler's converter drops larger keys. At a thousand new stacks a second, they last for 24 days. */
#define LARGEST_KEY INT32_MAX

enum { FRAMES_FOR_A_SHORT_KEY = 16 };

typedef struct {
    uint32_t defined_in; /* the last `generation` that defined it */
    uint8_t short_key;   /* of a method, or 0 */
    uint8_t frames;      /* that it has been in, until it has that key */
} ValueState;

typedef struct {
    uint32_t name, modifiers;
} ClassValue;

typedef struct {
    uint32_t class, name, descriptor, modifiers;
} MethodValue;

static Pool *pool_of(Pools *pools, TypeId type) {
    return &pools->pools[type - TYPE_SYMBOL];
}

static uint32_t intern(Pools *pools, TypeId type, const void *value, size_t size) {
    Pool *pool = pool_of(pools, type);
    uint32_t number =
        buffer_reserve(&pool->states, sizeof(ValueState)) ? interner_add(&pool->values, value, size) : 0;
    if (number > BUFFER_COUNT(&pool->states, ValueState)) {
        buffer_extend(&pool->states, sizeof(ValueState));
    }
    return number;
}

uint32_t pools_method(Pools *pools, const MethodName *method) {
    ClassValue class = {intern(pools, TYPE_SYMBOL, method->class_name.data, method->class_name.size),
                        method->class_modifiers};
    MethodValue value = {
        .class = class.name ? intern(pools, TYPE_CLASS, &class, sizeof class) : 0,
        .name = intern(pools, TYPE_SYMBOL, method->name.data, method->name.size),
        .descriptor = intern(pools, TYPE_SYMBOL, method->descriptor.data, method->descriptor.size),
        .modifiers = method->modifiers,
    };
    uint32_t number =
        value.class && value.name && value.descriptor ? intern(pools, TYPE_METHOD, &value, sizeof value) : 0;
    pools->failed |= number == 0;
    return number;
}

static Buffer *begin_definition(Pools *pools, TypeId type, uint64_t key) {
    Pool *pool = pool_of(pools, type);
    pool->pending_count++;
    wire_number(&pool->pending, key);
    return &pool->pending;
}

static uint64_t key_for(TypeId type, uint64_t serial) {
    uint64_t skipped = type == TYPE_METHOD ? SHORT_KEYS : 0;
    return (serial - 1) % (LARGEST_KEY - skipped) + 1 + skipped;
}

static ValueState *state_of(Pools *pools, TypeId type, uint32_t number) {
    return BUFFER_ITEMS(&pool_of(pools, type)->states, ValueState) + number - 1;
}

/* Sets the key of a remembered value. Returns where to write its definition, if the chunk still lacks it. */
static Buffer *refer_to(Pools *pools, TypeId type, uint32_t number, uint64_t *key) {
    ValueState *state = state_of(pools, type, number);
    *key = state->short_key ? state->short_key : key_for(type, pools->keys.last[type - TYPE_SYMBOL] + number);
    if (state->defined_in == pools->generation) {
        return NULL;
    }
    state->defined_in = pools->generation;
    return begin_definition(pools, type, *key);
}

static uint64_t symbol_key(Pools *pools, uint32_t number) {
    uint64_t key;
    Buffer *out = refer_to(pools, TYPE_SYMBOL, number, &key);
    if (out) {
        wire_string(out, interner_get(&pool_of(pools, TYPE_SYMBOL)->values, number));
    }
    return key;
}

static uint64_t class_key(Pools *pools, uint32_t number) {
    uint64_t key;
    Buffer *out = refer_to(pools, TYPE_CLASS, number, &key);
    if (out) {
        const ClassValue *class = INTERNED(&pool_of(pools, TYPE_CLASS)->values, ClassValue, number);
        wire_number(out, 0); /* no loader */
        wire_number(out, symbol_key(pools, class->name));
        wire_number(out, 0); /* no package */
        wire_number(out, class->modifiers);
    }
    return key;
}

uint64_t pools_class(Pools *pools, Text name) {
    ClassValue class = {.name = intern(pools, TYPE_SYMBOL, name.data, name.size)};
    uint32_t number = class.name ? intern(pools, TYPE_CLASS, &class, sizeof class) : 0;
    pools->failed |= number == 0;
    return number ? class_key(pools, number) : 0;
}

uint64_t pools_method_key(Pools *pools, uint32_t number) {
    uint64_t key = 0;
    Buffer *out = number ? refer_to(pools, TYPE_METHOD, number, &key) : NULL;
    if (out) {
        const MethodValue *method = INTERNED(&pool_of(pools, TYPE_METHOD)->values, MethodValue, number);
        wire_number(out, class_key(pools, method->class));
        wire_number(out, symbol_key(pools, method->name));
        wire_number(out, symbol_key(pools, method->descriptor));
        wire_number(out, method->modifiers);
        buffer_append_byte(out, false); /* readers leave hidden methods out */
    }
    return key;
}

/* Like refer_to, for stacks and threads, of which only a hash is kept. */
static Buffer *refer_by_hash(Pools *pools, TypeId type, uint64_t hash, uint64_t *key) {
    hash = hash_word(hash, type);
    if ((*key = table_get(&pools->by_hash, hash))) {
        return NULL;
    }
    *key = key_for(type, ++pools->keys.last[type - TYPE_SYMBOL]);
    table_put(&pools->by_hash, hash, *key); /* if this fails it is defined again next time */
    return begin_definition(pools, type, *key);
}

/* Defines all frame types, used or not: async-profiler's converter reads "Native" as C code only if "Kernel" is
 * defined too. */
static void define_enums(Pools *pools) {
    pools->has_enums = true;
    wire_string(begin_definition(pools, TYPE_THREAD_STATE, STATE_DEFAULT_KEY), text_of("STATE_DEFAULT"));
    wire_string(begin_definition(pools, TYPE_THREAD_STATE, STATE_RUNNABLE_KEY), text_of("STATE_RUNNABLE"));
    wire_string(begin_definition(pools, TYPE_THREAD_STATE, STATE_SLEEPING_KEY), text_of("STATE_SLEEPING"));
    for (FrameType type = 0; type < FRAME_TYPE_COUNT; type++) {
        wire_string(begin_definition(pools, TYPE_FRAME_TYPE, type), text_of(frame_type_names[type]));
    }
}

/* Each short key is harder to get than the one before, which leaves some for methods that come later. */
static uint64_t key_in_frame(Pools *pools, uint32_t number) {
    ValueState *state =
        number && pools->keys.last_short < SHORT_KEYS ? state_of(pools, TYPE_METHOD, number) : NULL;
    if (state && !state->short_key && ++state->frames >= FRAMES_FOR_A_SHORT_KEY + pools->keys.last_short / 2) {
        *state = (ValueState){.defined_in = pools->generation - 1, .short_key = ++pools->keys.last_short};
    }
    return pools_method_key(pools, number);
}

uint64_t pools_stack(Pools *pools, const PoolFrame *frames, size_t count, bool truncated) {
    uint64_t key;
    Buffer *out =
        refer_by_hash(pools, TYPE_STACK_TRACE, hash_bytes(frames, count * sizeof *frames) + truncated, &key);
    if (!pools->has_enums) {
        define_enums(pools);
    }
    if (out) {
        buffer_append_byte(out, truncated);
        wire_number(out, count);
        for (const PoolFrame *frame = frames; frame < frames + count; frame++) {
            wire_number(out, key_in_frame(pools, frame->method));
            wire_number(out, frame->line);
            wire_number(out, frame->bci);
            wire_number(out, frame->type);
        }
    }
    return key;
}

uint64_t pools_thread(Pools *pools, const ThreadName *thread) {
    uint64_t hash = hash_word(hash_bytes(thread->os_name.data, thread->os_name.size), thread->os_id);
    hash =
        hash_word(hash_word(hash, hash_bytes(thread->java_name.data, thread->java_name.size)), thread->java_id);
    uint64_t key;
    Buffer *out = refer_by_hash(pools, TYPE_THREAD, hash, &key);
    if (out) {
        wire_string(out, thread->os_name);
        wire_number(out, thread->os_id);
        if (thread->java_name.data) {
            wire_string(out, thread->java_name);
        } else {
            buffer_append_byte(out, STRING_NULL);
        }
        wire_number(out, thread->java_id);
        buffer_append_byte(out, thread->is_virtual);
    }
    return key;
}

uint64_t pools_virtual_thread(Pools *pools, uint64_t id, Text name) {
    char number[40];
    snprintf(number, sizeof number, "virtual thread #%" PRIu64, id);
    name = name.size ? name : text_of(number);
    return pools_thread(pools, &(ThreadName){name, name, .java_id = id, .is_virtual = true});
}

void pools_write_checkpoint(Pools *pools, uint64_t ticks, Buffer *out) {
    size_t start = wire_begin_checkpoint(out, ticks);
    size_t filled = 0;
    for (size_t i = 0; i < POOL_COUNT; i++) {
        filled += pools->pools[i].pending_count > 0;
    }
    wire_number(out, filled);
    for (size_t i = 0; i < POOL_COUNT; i++) {
        Pool *pool = &pools->pools[i];
        if (pool->pending_count > 0) { /* JDK 17 and later refuse an empty pool */
            wire_number(out, TYPE_SYMBOL + i);
            wire_number(out, pool->pending_count);
            buffer_append_text(out, buffer_text(&pool->pending));
        }
        out->failed |= pool->pending.failed;
        pool->pending_count = 0;
        buffer_free(&pool->pending);
    }
    out->failed |= pools->failed;
    pools->failed = false;
    wire_end_checkpoint(out, start);
}

void pools_begin_chunk(Pools *pools) {
    table_free(&pools->by_hash);
    pools->generation++;
    pools->has_enums = false;
}

void pools_forget(Pools *pools) {
    for (size_t i = 0; i < POOL_COUNT; i++) {
        pools->keys.last[i] += interner_count(&pools->pools[i].values);
        interner_free(&pools->pools[i].values);
        buffer_free(&pools->pools[i].states);
    }
    table_free(&pools->by_hash);
    pools->generation++;
}

size_t pools_remembered_bytes(const Pools *pools) {
    size_t bytes = table_bytes(&pools->by_hash);
    for (size_t i = 0; i < POOL_COUNT; i++) {
        bytes += interner_bytes(&pools->pools[i].values) + pools->pools[i].states.capacity;
    }
    return bytes;
}

size_t pools_pending_bytes(const Pools *pools) {
    size_t bytes = 0;
    for (size_t i = 0; i < POOL_COUNT; i++) {
        bytes += pools->pools[i].pending.size;
    }
    return bytes;
}

void pools_free(Pools *pools) {
    pools_forget(pools);
    for (size_t i = 0; i < POOL_COUNT; i++) {
        buffer_free(&pools->pools[i].pending);
    }
}
