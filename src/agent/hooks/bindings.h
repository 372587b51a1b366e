/* Decides which hook each import slot gets, and puts it there. hooks.h has the design.
 *
 * Any function that these call may be an interposer's, which may call dlsym. hooks.c sees to it that such a
 * call does not come back here. Within a callback of dl_iterate_phdr it would deadlock with another thread's
 * dlopen, so those call no library but for strings. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "arch/arch.h"

enum { HOOKS_IN_A_POOL = 16, MOST_HOOKED_FUNCTIONS = 64 };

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

/* These say which functions are wanted. The slots follow at the next call of the two below. */
void bindings_turn_on(const HookedFunction *functions, size_t count);
void bindings_turn_off(const HookedFunction *functions, size_t count);

void bindings_install(void);
void bindings_restore(void);

/* Whether one has been loaded since the last bindings_install. */
bool bindings_lack_a_library(void);

/* Whether bindings_install has met a slot that was not ready, since this was last called. */
bool bindings_take_retry(void);

/* From now on, an unbound slot is left until the loader has bound it. */
void bindings_expect_private_definitions(void);

/* What a dlsym should return that has found this definition. The JVM and JNA only pass it on for Java to call,
 * so they get its hook. Other code may compare the address, or ask dladdr about it. */
Address bindings_hook_for_java(const char *name, Address definition, Address caller);

/* The names of the libraries in which some slot could not be hooked, by number from 0; NULL past the last. */
const char *bindings_failed_library(size_t number);
