/* Java methods, each identified by the address of its Method and a tag.
 *
 * A signal handler records both while the method is on its thread's stack, and so can't be unloaded. The writer
 * reads the names a moment later. By then the class may be unloaded, and its memory may hold another Method. So
 * the tag is a hash of the method's metadata, above all of the random identity hash that HotSpot gives each
 * Symbol, and the names count only if the tag still matches after they were read. */
#pragma once

#include "agent/hotspot/layout.h"
#include "base/buffer.h"

/* Never 0 for a method; almost always 0 for any other address. Safe in a signal handler. */
uint32_t method_tag(Address method);

/* The same, but cached, for a method that is compiled or inlined in an nmethod. Such a method can't be unloaded
 * while the nmethod runs. */
uint32_t method_tag_in(uint32_t compile_id, Address method);

/* The Symbol of its name or its signature, by the ConstMethod's field for that; or 0. Safe in a signal handler.
 */
Address method_symbol(Address method, size_t index_field);

/* Safe in a signal handler. */
bool method_has_name(Address method, const char *name);
bool method_name_begins(Address method, const char *name);

/* The index of the bytecode that `bcp` points to, or -1. Safe in a signal handler. */
int32_t method_bci(Address method, Address bcp);

typedef struct {
    uint16_t bci, line;
} LineStart;

typedef struct {
    Buffer class_name, name, descriptor; /* in modified UTF-8 */
    Buffer lines;                        /* LineStart, in no order */
    uint16_t modifiers, class_modifiers;
} MethodDescription;

/* Overwrites `name` with that of a Klass, or empties it. */
void class_read_name(Address klass, Buffer *name);

/* Overwrites the description. False if the method is no longer there. */
bool method_describe(Address method, uint32_t tag, MethodDescription *description);
void method_description_free(MethodDescription *description);

/* The Method of a jmethodID, given its class's java.lang.Class object; 0 if that has moved meanwhile. */
Address method_with_id(Address mirror, Address id);

/* A self-check that tags have the Symbols' random hashes. For a class of the JDK's with many methods. */
bool method_check_symbol_hashes(Address klass);
