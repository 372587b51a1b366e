/* A fixed set of functions, each of which can be bound to a Java native method in place of its own function. A
 * wrapper passes the arguments and the result on without knowing their types, and calls hooks around that. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/arch.h"
#include "base/min_max.h"

enum { JNI_WRAPPER_COUNT = 256, JNI_FLOAT_REGISTERS = 8, JNI_STACK_ARGUMENTS = 12 };

typedef struct JniHooks JniHooks;

struct JniHooks {
    void *function; /* the native method's own */
    uint64_t (*before)(const JniHooks *hooks);
    void (*after)(const JniHooks *hooks, uint64_t from_before); /* not called if `before` returned 0 */
};

/* Whether a wrapper can pass on so many arguments. References and pointers count as integers. */
static inline bool jni_wrapper_fits(size_t integers, size_t floats) {
    return MAX(integers, INTEGER_ARGUMENT_REGISTERS) + MAX(floats, JNI_FLOAT_REGISTERS) <=
           INTEGER_ARGUMENT_REGISTERS + JNI_FLOAT_REGISTERS + JNI_STACK_ARGUMENTS;
}

/* Call once for a wrapper, before its address is handed out. A thread can stay inside a native method for ever,
 * so the hooks must stay valid for good. */
void jni_wrapper_set_hooks(size_t number, const JniHooks *hooks);

void *jni_wrapper_address(size_t number);
