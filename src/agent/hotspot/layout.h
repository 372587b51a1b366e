/* Where this JVM keeps what we read. Filled once, before any sample, from the table in layout.c.
 * A member is an offset within its structure unless its comment says otherwise. */
#pragma once

#include "agent/hotspot/vmstructs.h"

/* A number whose width differs between JDKs. */
typedef struct {
    size_t offset, width;
    bool is_unsigned;
} Field;

/* An address that a code blob holds as a pointer, as a distance from itself, or as one from a pointer. */
typedef struct {
    bool from_pointer;
    size_t pointer;
    Field distance; /* width 0 for none */
} Place;

typedef struct {
    Address version;       /* the feature release: 8, 11, ... */
    Address some_function; /* any address in libjvm's code */
    Address unsigned5_bias;
    struct {
        size_t anchor, stack_base, os_thread, os_thread_id, deoptimized_frames, object;
        Address object_is_handle;
    } thread;
    struct {
        Address list, count; /* a variable's address; later JDKs have no list */
        size_t next, stack_size, compilation;
    } threads;
    struct { /* any of these can be missing */
        size_t retired, buffer, start, top;
    } allocated;
    struct { /* any of these can be missing */
        size_t awaited, waited_on, object, owner, stack_locker;
        Address object_is_handle;
        size_t owner_id;                    /* JVMs that have it keep a thread's id for an owner */
        size_t lock_stack, lock_top, locks; /* a thread's uninflated locks, from JDK 21 */
    } monitor;
    struct {            /* from JDK 21 */
        size_t mounted; /* a thread's handle */
        size_t entry;   /* where the tables lack it, walk_init finds it */
    } virtual;
    struct { /* variables' addresses */
        Address heap, base, shift, class_base, class_shift;
    } oops;
    struct { /* any of these can be missing */
        size_t heap, heap_size, allocator, page_table, map, alignment, entries, forwarding_size, offset_mask,
            good_mask;
        Address globals; /* a variable's address */
        struct {         /* without generations */
            size_t table, forwarding_size, offset_mask, good_mask;
            Address globals;
        } single;
    } zgc;
    struct {
        size_t sp, pc, fp, in_call_wrapper;
        Address call_stub_return; /* a variable's address */
        Address wrapper_slot;     /* words from an entry frame's fp */
    } anchor;
    struct {
        Address only, list; /* a variable's address; a JVM has one of the two */
        size_t list_length, list_data, memory, segment_map, segment_shift, low, high, block_size, block_used;
        size_t block_length;
    } heap;
    struct {
        Address queue; /* a variable's address */
        size_t buffer, limit, begin, end, codelet_size, codelet_description;
        Address bcp_slot; /* words from fp */
    } interpreter;
    struct {
        size_t name, size, frame_size;
        Field frame_complete;
        Place code;
    } blob;
    struct {
        size_t method, original_pc, stubs, compile_id, entry_bci, osr_entry;
        Field level;
        Place records, records_end, scopes, metadata, null_checks, null_checks_end;
        size_t record_size, record_pc, record_scope;
    } nmethod;
    struct {
        size_t body, access, body_size, pool, name_index, signature_index, code_size, body_flags;
        size_t counters, profile, size;
        Field intrinsic;
        Address has_lines; /* a bit of body_flags */
    } method;
    struct {
        size_t header_size, holder, length, cache;
        size_t classes; /* 0 where a class is in its own slot */
    } pool;
    struct {
        size_t array; /* 0 where the entries follow the cache's header */
        size_t header_size, entry_size, pool_index;
    } calls;
    struct {
        size_t name, access, layout, super, methods;
    } klass;
    struct {
        size_t length, body, hash;
    } symbol;
    struct {
        Address array, count; /* a variable's address */
        size_t size, name, value, origin;
    } flag;
} Layout;

extern Layout vm;

/* Fills `vm`, or names the first field that the JVM lacks. */
bool layout_load(const VmStructs *structs, Address version, Error *error);

static inline int32_t load_field(Address object, Field field) {
    Address at = object + field.offset;
    return field.width == 4   ? load_i32(at)
           : field.width == 2 ? (field.is_unsigned ? load_u16(at) : (int16_t)load_u16(at))
           : field.width      ? load_u8(at)
                              : 0;
}

static inline Address load_place(Address blob, Place place) {
    return (place.from_pointer ? load_word(blob + place.pointer) : blob) +
           (Address)load_field(blob, place.distance);
}
