/* The constants that events refer to by key: stacks, their methods and names, and threads.
 *
 * A constant is defined in a chunk when an event there first needs it, so a chunk holds all that it refers to
 * and nothing else. Names are kept in memory across chunks. A stack is remembered only by its hash, and only
 * within a chunk. A key is never reused for another value, because the reader of JDK 17 and later would keep
 * the first.
 *
 * Frames take half of a file. So the methods that are in many get a second key, of the few that take one byte.
 */
#pragma once

#include "base/interner.h"
#include "base/table.h"
#include "jfr/schema.h"

enum { POOL_COUNT = TYPE_THREAD_STATE - TYPE_SYMBOL + 1, SHORT_KEYS = 127 };

/* The last key given out in each pool. Carry it over to go on with a file. */
typedef struct {
    uint64_t last[POOL_COUNT];
    uint8_t last_short;
} PoolKeys;

typedef struct {
    Interner values;
    Buffer states;  /* a ValueState for each value */
    Buffer pending; /* definitions for the next checkpoint */
    uint32_t pending_count;
} Pool;

/* A zeroed Pools is ready for pools_begin_chunk. */
typedef struct {
    PoolKeys keys;
    Pool pools[POOL_COUNT];
    Table by_hash;       /* stacks and threads */
    uint32_t generation; /* changes whenever earlier keys must no longer be used */
    bool has_enums;
    bool failed;
} Pools;

typedef struct {
    Text class_name, name, descriptor;
    uint32_t modifiers, class_modifiers;
} MethodName;

typedef struct {
    uint32_t method; /* from pools_method */
    uint32_t line, bci;
    uint32_t type;
} PoolFrame;

typedef struct {
    Text os_name, java_name; /* `java_name.data` is NULL if it is not a Java thread */
    uint64_t os_id, java_id;
    bool is_virtual;
} ThreadName;

/* The state of every CPU sample, and the two of wall-clock samples. */
enum { STATE_DEFAULT_KEY = 1, STATE_RUNNABLE_KEY, STATE_SLEEPING_KEY };

/* Returns a number for the method, valid until pools_forget, or 0 if memory ran out. */
uint32_t pools_method(Pools *pools, const MethodName *method);

/* These return keys, good for the current generation. Frames are leaf first. */
uint64_t pools_method_key(Pools *pools, uint32_t number);
uint64_t pools_class(Pools *pools, Text name);
uint64_t pools_stack(Pools *pools, const PoolFrame *frames, size_t count, bool truncated);
uint64_t pools_thread(Pools *pools, const ThreadName *thread);

/* Most virtual threads have no name, and are then named after their id. */
uint64_t pools_virtual_thread(Pools *pools, uint64_t id, Text name);

/* Appends a checkpoint with what was defined since the last one. Running out of memory since then fails `out`.
 */
void pools_write_checkpoint(Pools *pools, uint64_t ticks, Buffer *out);

void pools_begin_chunk(Pools *pools);

/* Frees what is remembered. Whatever is needed again gets a new key and a second definition. */
void pools_forget(Pools *pools);

size_t pools_remembered_bytes(const Pools *pools);
size_t pools_pending_bytes(const Pools *pools);
void pools_free(Pools *pools);
