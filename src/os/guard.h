/* Loads from addresses that may be unmapped: stacks, the JVM's metadata, libraries being unloaded.
 *
 * Each load is one instruction, listed in a table. Our SIGSEGV and SIGBUS handler stands in front of the
 * JVM's, resumes after a listed instruction with the value 0, and passes on every other fault untouched.
 * The loads are safe in a signal handler once guard_install has run, while neither signal is blocked. */
#pragma once

#include <stddef.h>

#include PROCESSOR_HEADER

typedef uintptr_t Address;

#define WORD sizeof(Address)

/* Call after the JVM has installed its handlers. Later calls do nothing. */
void guard_install(void);

/* For a signal handler: lets faults through even if the interrupted code has blocked them, or a handler that
 * stands in front of ours. */
void guard_unblock(void);

/* Bytes that can't be read come out as 0. */
void guard_copy(void *to, Address from, size_t size);

/* Copies a C string, cut to fit. */
void guard_copy_string(char *to, Address from, size_t capacity);

#define DEFINE_GUARDED_LOAD(name, Type, instruction)                                                           \
    static inline Type name(Address address) {                                                                 \
        Address value;                                                                                         \
        GUARDED_LOAD(instruction, value, address);                                                             \
        return (Type)value;                                                                                    \
    }

DEFINE_GUARDED_LOAD(load_u8, uint8_t, LOAD_8)
DEFINE_GUARDED_LOAD(load_u16, uint16_t, LOAD_16)
DEFINE_GUARDED_LOAD(load_u32, uint32_t, LOAD_32)
DEFINE_GUARDED_LOAD(load_i32, int32_t, LOAD_32)
DEFINE_GUARDED_LOAD(load_word, Address, LOAD_64)

/* Spares the fault, some microseconds, when a value is plainly no pointer to a word. */
static inline _Bool could_be_pointer(Address value) {
    return value >= 0x10000 && value % WORD == 0 && value >> 56 == 0;
}

/* The pointer at an offset in an object; 0 if either is no pointer, so that calls can be chained. */
static inline Address load_pointer(Address object, size_t offset) {
    Address value = could_be_pointer(object) ? load_word(object + offset) : 0;
    return could_be_pointer(value) ? value : 0;
}
