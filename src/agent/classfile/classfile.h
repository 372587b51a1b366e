/* Puts probes into the methods of a class file. The bytes need not be valid.
 *
 * A probe is a call of a static method of PROBE_CLASS. No member is added, so the result can replace a class
 * that is loaded already. */
#pragma once

#include "base/buffer.h"

#define PROBE_CLASS "java/lang/JplumbProbe"

enum { ACCESS_STATIC = 0x8, ACCESS_BRIDGE = 0x40, ACCESS_NATIVE = 0x100, ACCESS_ABSTRACT = 0x400 };

typedef struct {
    Text class_name, name, descriptor;
    uint32_t access;
} MethodHeading;

/* Names of the probe class's methods, or NULL for none. The last two go together. */
typedef struct {
    const char *count; /* void count(int serial), on entry */
    const char *enter; /* long enter(), on entry */
    const char *exit;  /* void exit(long entered, long threshold, int serial), on each return and exception */
    uint64_t threshold;
    uint16_t serial; /* tells a probe that was left behind from those of a later recording */
} Probes;

typedef struct {
    Probes (*choose)(void *state, const MethodHeading *method);
    void (*skip)(void *state, const MethodHeading *method, const char *reason);
    void *state;
} Prober;

/* Empty if the bytes are no class file. */
Text classfile_name(Text bytes);

/* Appends the new class file. False if no method was changed, and then `out` is of no use. */
bool classfile_rewrite(Text bytes, const Prober *prober, Buffer *out);
