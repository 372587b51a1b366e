/* Reads Java objects with guarded loads, under any collector. All but heap_init is safe in a signal handler.
 *
 * Nothing stops a collector meanwhile. An object that is being moved has the same fields in both places, but
 * its old place can be reused at any moment, so a caller must check what it gets. */
#pragma once

#include "agent/hotspot/layout.h"

/* The offsets of Java fields, which jvmti/fields.c fills in once. 0 for a field that this JDK lacks. */
typedef struct {
    size_t id, name, java_thread, blocker; /* of a Thread */
    size_t carrier, continuation;          /* of a VirtualThread */
    size_t tail;                           /* of a Continuation */
    struct {
        size_t parent, size, sp, bottom, arguments;
    } chunk;
    size_t owner;         /* of an AbstractOwnableSynchronizer */
    size_t bytes, coder;  /* of a String */
    Address string_class; /* not an offset: the Klass of String */
    size_t elements;      /* of an array of bytes or references */
    size_t length;        /* of any array */
} HeapFields;

/* Global, like `vm`. */
extern HeapFields heap_fields;

/* Call once the VM has initialised. */
void heap_init(void);

/* Each of these gives an object's address, or 0. A root is a word outside the heap, such as a JNI handle's. */
Address heap_root(Address root);
Address heap_field(Address object, size_t field);
Address heap_element(Address array, size_t index);

/* For a reference on a stack. */
Address heap_from_stack(Address reference);

/* The object's Klass. */
Address heap_class(Address object);

/* The Klass that a java.lang.Class stands for; 0 for a primitive type. */
static inline Address heap_klass_in_mirror(Address mirror) {
    return load_pointer(mirror, load_u32(vm.klass.in_mirror));
}

/* These two take a jfieldID. A static field's offset is in the object of its class. */
bool heap_field_is_static(Address id);
uint32_t heap_field_offset(Address id);

/* A self-check of how a static field's id is read. */
static inline bool heap_field_is_of(Address id, Address klass) {
    return load_word(id) == klass;
}

/* The Java id of a Thread object; 0 for 0. */
static inline uint64_t heap_thread_id(Address thread) {
    return thread ? load_word(thread + heap_fields.id) : 0;
}
