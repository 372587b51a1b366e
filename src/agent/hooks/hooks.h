/* hooks/ intercepts the calls that libraries make to functions such as malloc, by rewriting their import slots
 * (imports.h). No code is patched, and our own library is left alone.
 *
 * A hook calls whatever its slot held before, so a preloaded allocator and other interposers keep working. Each
 * such target gets a hook of its own, from a pool of hooks that have the function's signature. A hook keeps its
 * target for good, since a library may have copied the hook's address, or be in the middle of a call.
 *
 * A library that is loaded later is hooked at the next call of dlsym, which comes before any of its code runs
 * but its constructors. The service thread catches up with the others.
 *
 * A hook runs on any thread and under any lock, so it keeps the rules of a signal handler. hook_sample.h
 * records its stack. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "arch/arch.h"

enum { HOOKS_IN_A_POOL = 16, MOST_HOOKED_FUNCTIONS = 48 };

typedef struct {
    Address hooks[HOOKS_IN_A_POOL];
    _Atomic Address targets[HOOKS_IN_A_POOL];
} HookPool;

/* Defines a pool whose hooks return body(the arguments, the hook's target). */
/* clang-format off */
#define FOR_EACH_HOOK(F, ...)                                                                                  \
    F(0, __VA_ARGS__) F(1, __VA_ARGS__) F(2, __VA_ARGS__) F(3, __VA_ARGS__) F(4, __VA_ARGS__)                  \
    F(5, __VA_ARGS__) F(6, __VA_ARGS__) F(7, __VA_ARGS__) F(8, __VA_ARGS__) F(9, __VA_ARGS__)                  \
    F(10, __VA_ARGS__) F(11, __VA_ARGS__) F(12, __VA_ARGS__) F(13, __VA_ARGS__) F(14, __VA_ARGS__)             \
    F(15, __VA_ARGS__)
#define DEFINE_HOOK(n, pool, body, parameters, ...)                                                            \
    static Address body##_##n parameters { return body(__VA_ARGS__, (pool).targets[n]); }
#define LIST_HOOK(n, body) (Address)body##_##n,
#define DEFINE_HOOK_POOL(pool, body, parameters, ...)                                                          \
    static HookPool pool;                                                                                      \
    FOR_EACH_HOOK(DEFINE_HOOK, pool, body, parameters, __VA_ARGS__)                                            \
    static HookPool pool = {.hooks = {FOR_EACH_HOOK(LIST_HOOK, body)}}
/* clang-format on */

typedef enum {
    HOOK_EVERYWHERE,
    HOOK_IF_OF_ALLOCATOR,    /* only if the library that has malloc has this too; another would call malloc */
    HOOK_OUTSIDE_ALLOCATORS, /* not in that library, nor in the JVM */
} HookScope;

typedef struct {
    const char *name;
    HookPool *pool;
    HookScope scope;
} HookedFunction;

/* The functions must last for ever. Both calls are made under the control lock. */
void hooks_add(const HookedFunction *functions, size_t count);
void hooks_remove(const HookedFunction *functions, size_t count);

/* For the service thread, while any hook is on. It returns when to be called again. */
bool hooks_need_maintenance(void);
uint64_t hooks_maintain(void);

/* The names of the libraries in which some slot could not be hooked, by number from 0; NULL past the last. */
const char *hooks_failed_library(size_t number);

/* Whether two functions are in the same library. */
bool hooks_share_library(Address function, Address other);
