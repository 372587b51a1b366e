/* What the agent knows about HotSpot. This folder reads the JVM's own structures straight from memory, mostly
 * by guarded loads (os/guard.h), so that it works in a signal handler and needs no safepoint. It makes no JNI
 * or JVMTI call, and it alone may test a JDK's version.
 *
 *   vmstructs, layout       HotSpot's structure tables, and the offsets that we take from them into `vm`
 *   version                 what the tables do not tell: each test of the version, under a name in `vm`
 *   checks                  self-checks of what neither vouches for
 *   flags                   the -XX flags
 *   code                    from a pc to its CodeBlob
 *   stubs, stub_names       the names of generated routines
 *   scopes                  an nmethod's PcDescs and ScopeDescs: which inlined methods a pc stands for
 *   method, bytecodes       a Method's identity, names, line numbers, bytecode and callees
 *   threads, mounted        a JavaThread, and the Java thread, platform or virtual, that runs on it
 *   heap, zgc, monitors     Java objects under each collector, and the owners of monitors
 *   perf_counters, operation_log
 *                           what the JVM counts and logs for itself, such as its safepoints
 *   jvm_memory              where the heap is, and how large metaspace is
 *   compilers, debug_non_safepoints, recompile_queue
 *                           what we change so that the compilers' debug information is right
 *
 * This header declares `vm`. It is filled once, before any sample, from the table in layout.c, which gives the
 * HotSpot name of each member. A member is an offset within its structure unless its comment says otherwise. */
#pragma once

#include "agent/hotspot/vmstructs.h"

/* An integer field whose width differs between JDKs. */
typedef struct {
    size_t offset, width;
    bool is_unsigned;
} VmIntField;

/* How to find a section of a CodeBlob. Depending on the JDK, the blob holds a pointer to it, its distance from
 * the blob or from another section, or its distance from another pointer. */
typedef struct {
    bool from_pointer;
    size_t pointer;
    VmIntField distances[2]; /* both are added; width 0 for none */
} BlobSection;

typedef struct {
    unsigned version; /* the feature release: 8, 11, ... Outside version.c it is only for messages */
    bool is_newer_than_tested;
    struct {
        bool sampled_allocation; /* JVMTI's SampledObjectAlloc event (JEP 331) */
        bool internal_unsafe;    /* threads park in jdk.internal.misc.Unsafe, and not in sun.misc.Unsafe */
    } has;
    struct {
        /* The compilers copy MaxNodeLimit as the JVM starts, so changing the flag later does nothing. */
        bool compilers_copy_node_limit;
        /* The allocation sampler miscounts around objects that don't fit the TLAB (JDK-8356372). */
        bool alloc_sampler_miscounts_large;
        /* It also forgets the bytes that went into the TLAB before such an object. */
        bool alloc_sampler_loses_tlab_bytes;
        /* Each retransformation of a class starts from the bytes that the JVM saw first, and so undoes another
         * agent's redefinition (JDK-7124710). */
        bool retransforms_from_first_bytes;
        /* Without --enable-preview there are no virtual threads, and no stubs for them. */
        bool continuations_need_preview;
        /* Compiled code pushes every register to call the JVM for the sine of a large number. */
        bool pushes_all_registers_for_math;
        /* The counter sun.rt.safepointTime includes the time to reach each safepoint. */
        bool safepoint_time_includes_reaching;
    } quirks;

    const char *operation_log; /* the symbol of the event log that has the VM operations */
    Address perf_memory;       /* the address of the variable that points to the performance counters */

    Address some_function;  /* any address in libjvm's code */
    Address unsigned5_bias; /* what UNSIGNED5 adds to each byte: 0 or 1 */
    Address field_id_shift; /* an instance field's jfieldID is its offset, above so many bits of flags */
    size_t stub_name;       /* in a StubCodeDesc */
    size_t array_items;     /* in an Array<T>, for any T that we read */
    struct {                /* JavaThread */
        size_t anchor, stack_base, os_thread, os_thread_id, vframe_array_head, object, state, poll_pc;
        Address in_java; /* a value of `state` */
        Address object_is_handle;
    } thread;
    struct {
        Address list, count; /* variables' addresses; later JDKs have no list */
        size_t next, stack_size, compiler_env;
    } threads;
    struct { /* a thread's count of bytes, and its TLAB */
        size_t bytes, tlab, tlab_start, tlab_top;
    } allocated;
    struct {
        size_t pending, waiting;            /* in a JavaThread: the ObjectMonitor that it enters, or waits on */
        size_t object, owner, stack_locker; /* in an ObjectMonitor */
        Address object_is_handle;
        size_t owner_id;                        /* JVMs that have it keep a thread's id for an owner */
        size_t lock_stack, lock_top, lock_base; /* a thread's uninflated locks, from JDK 21 */
        size_t lock_stack_size;
        Address anonymous_owner, highest_marker; /* owners that are no thread */
        Address in_use;                          /* the address of the list of monitors, from JDK 16 */
        size_t list_head, next;
    } monitor;
    struct {                                     /* in a JavaThread, from JDK 21 */
        size_t vthread;                          /* the handle of its virtual thread */
        size_t cont_entry;                       /* where the tables lack it, mounted_init finds it */
        size_t entry_parent, entry_continuation; /* in a ContinuationEntry */
    } virtual;
    struct { /* variables' addresses */
        Address heap, base, shift, class_base, class_shift;
        Address compact_class_shift; /* no address: where a compact header has the class */
    } oops;
    struct { /* a variable that begins with so many counts of its committed words */
        const char *symbol;
        size_t counters;
    } metaspace;
    struct { /* the MemRegion of a CollectedHeap */
        size_t region, start, words;
    } reserved;
    struct { /* any of these can be missing */
        size_t heap, heap_size, allocator, page_table, map, alignment, entries, forwarding_size, offset_mask,
            good_mask;
        Address globals; /* a variable's address */
        struct {
            size_t table, forwarding_size, offset_mask, good_mask;
            Address globals;
        } non_generational;
    } zgc;
    struct { /* JavaFrameAnchor */
        size_t sp, pc, fp, in_call_wrapper;
        Address call_stub_return; /* a variable's address */
        Address wrapper_slot;     /* words from an entry frame's fp to its JavaCallWrapper */
    } anchor;
    struct {
        Address single, list; /* variables' addresses; a JVM has one CodeHeap, or a list of them */
        size_t list_length, list_data, memory, segment_map, segment_shift, low, high, block_size, block_used;
        size_t block_length;
    } code_heap;
    struct {
        Address queue; /* the address of the variable that points to its StubQueue */
        size_t buffer, limit, begin, end, codelet_size, codelet_description, codelet_opcode;
        Address bcp_slot; /* words from fp */
    } interpreter;
    struct { /* CodeBlob */
        size_t name, size, frame_size;
        VmIntField frame_complete;
        BlobSection code;
        const char *continuation_name; /* a part of the name of the blob whose stubs thaw frames */
    } blob;
    struct {
        size_t method, orig_pc_offset, stub_offset, compile_id, entry_bci, osr_entry;
        VmIntField comp_level;
        BlobSection pc_descs, pc_descs_end, scopes_data, metadata, null_checks, null_checks_end;
        size_t pc_desc_size, pc_desc_pc_offset, pc_desc_scope_offset; /* PcDesc */
    } nmethod;
    struct {
        size_t size, const_method, access, method_counters, method_data, nmethod; /* Method */
        size_t native_function;
        VmIntField intrinsic_id;
        size_t const_method_size, constants, name_index, signature_index, code_size, flags; /* ConstMethod */
        size_t number;
        Address has_line_numbers; /* a bit of `flags` */
    } method;
    struct {
        size_t header_size, holder, length, cache;
        size_t resolved_klasses; /* 0 where a class is in its own slot */
    } constant_pool;
    struct {                   /* ConstantPoolCache */
        size_t method_entries; /* 0 where the entries follow the cache's header */
        size_t header_size, entry_size, pool_index;
    } cp_cache;
    struct {
        size_t name, access, layout_helper, super, methods, method_ids;
        Address in_mirror; /* the address of the variable that has the Klass's offset in a java.lang.Class */
    } klass;
    struct {
        size_t length, body, hash;
    } symbol;
    struct {                  /* JVMFlag */
        Address array, count; /* variables' addresses */
        size_t size, name, value, origin;
        Address origin_mask;
    } flag;
} VmLayout;

/* Global, as a process has one JVM and signal handlers read it. */
extern VmLayout vm;

/* Fills `vm`, or names the first field that the JVM lacks. `jvmti_major` is from JVMTI's GetVersionNumber. */
bool layout_load(const VmStructs *structs, unsigned jvmti_major, Error *error);

static inline int32_t load_int_field(Address object, VmIntField field) {
    Address at = object + field.offset;
    return field.width == 4   ? load_i32(at)
           : field.width == 2 ? (field.is_unsigned ? load_u16(at) : (int16_t)load_u16(at))
           : field.width      ? load_u8(at)
                              : 0;
}

static inline Address blob_section(Address blob, BlobSection section) {
    return (section.from_pointer ? load_word(blob + section.pointer) : blob) +
           (Address)load_int_field(blob, section.distances[0]) +
           (Address)load_int_field(blob, section.distances[1]);
}
