/* The class rewriter puts probes into the methods of a class file. It works on bytes alone, which need not be
 * valid, and calls no JVM.
 *
 * A probe is a call of a static method, usually of PROBE_CLASS. No member is added to the class, so the result
 * can replace a class that is loaded already. A method that can't be rewritten safely is left as it is, and the
 * caller is told why.
 *
 *   classfile        copies the class, and asks a ProbeSelector which probes each method gets
 *   pool             reads the constant pool, and appends the constants that probes need
 *   code_attribute   inserts the calls, and adjusts jumps, exception tables and debug tables
 *   stack_map        adjusts the verifier's StackMapTable
 *   rewriter.h       the state that those two share for one method */
#pragma once

#include "base/buffer.h"

#define PROBE_CLASS_PREFIX "java/lang/Jplumb" /* of every class that probes call */
#define PROBE_CLASS PROBE_CLASS_PREFIX "Probe"

enum { ACCESS_STATIC = 0x8, ACCESS_BRIDGE = 0x40, ACCESS_NATIVE = 0x100, ACCESS_ABSTRACT = 0x400 };

typedef struct {
    Text class_name, name, descriptor;
    uint32_t access;
} MethodInfo;

typedef struct {
    const char *class_name, *name;
} ProbeMethod;

/* Names of PROBE_CLASS's methods, or NULL for none. `enter` and `exit` go together. */
typedef struct {
    const char *count; /* void count(int serial), on entry */
    const char *enter; /* long enter(), on entry */
    const char *exit;  /* void exit(long entered, long threshold, int serial), on each return and exception */
    /* void name(Object self, int serial) of any class, on each return. It is for an instance method that keeps
     * `this` in its first local, as javac's do, and whose loader can see that class. */
    ProbeMethod receiver;
    /* Object begin(Object self, Object first, Object second, int site, int serial) on entry, with the first two
     * parameters that are objects. `self` is null in a static method or a constructor. And then
     * void end(Object begun, boolean threw), on each return and exception. */
    struct {
        bool is_on;
        uint16_t site;
    } scope;
    uint64_t threshold;
    uint16_t serial; /* tells a probe that was left behind from those of a later recording */
} Probes;

static inline bool probes_are_any(const Probes *probes) {
    return probes->count || probes->enter || probes->receiver.name || probes->scope.is_on;
}

/* Whether they run on exceptions too, and keep something in new locals until then. */
static inline bool probes_need_handler(const Probes *probes) {
    return probes->enter || probes->scope.is_on;
}

typedef struct {
    Probes (*choose)(void *state, const MethodInfo *method);
    void (*skip)(void *state, const MethodInfo *method, const char *reason);
    void *state;
} ProbeSelector;

/* Empty if the bytes are no class file. */
Text classfile_name(Text bytes);

/* Appends the new class file. False if no method was changed, and then `out` is of no use. */
bool classfile_rewrite(Text bytes, const ProbeSelector *selector, Buffer *out);
