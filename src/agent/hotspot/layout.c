/* Every difference between JDKs is in the table below.
 *
 * A row lists ways to find one thing, and the first whose names all exist is taken. So a layout is chosen by
 * the fields that a JVM has; its version decides only what the tables do not tell. */
#include "agent/hotspot/layout.h"

#include <stdio.h>
#include <string.h>

#include "arch/frames.h"

Layout vm;

typedef enum {
    OFFSET,   /* or a static field's address */
    OPTIONAL, /* likewise, but it may be missing */
    FIELD,
    PLACE, /* "*pointer", "distance" or "*pointer+distance" */
    SIZE,
    OPTIONAL_SIZE,
    CONSTANT,
} RowKind;

typedef struct {
    RowKind kind;
    void *target;
    const char *ways[3];
} Row;

/* clang-format off */
static const Row rows[] = {
    {OFFSET, &vm.thread.anchor, {"JavaThread::_anchor"}},
    {OFFSET, &vm.thread.stack_base, {"JavaThread::_stack_base", "Thread::_stack_base"}},
    {OFFSET, &vm.thread.os_thread, {"JavaThread::_osthread", "Thread::_osthread"}},
    {OFFSET, &vm.thread.os_thread_id, {"OSThread::_thread_id"}},
    {OFFSET, &vm.thread.deoptimized_frames, {"JavaThread::_vframe_array_head"}},
    {OPTIONAL, &vm.thread.object, {"JavaThread::_threadObj"}},
    {OPTIONAL, &vm.threads.list, {"Threads::_thread_list"}},
    {OPTIONAL, &vm.threads.count, {"Threads::_number_of_threads"}},
    {OPTIONAL, &vm.threads.next, {"JavaThread::_next"}},
    {OPTIONAL, &vm.threads.stack_size, {"JavaThread::_stack_size", "Thread::_stack_size"}},
    {OPTIONAL, &vm.threads.compilation, {"CompilerThread::_env"}},

    {OPTIONAL, &vm.allocated.retired, {"Thread::_allocated_bytes"}},
    {OPTIONAL, &vm.allocated.buffer, {"Thread::_tlab"}},
    {OPTIONAL, &vm.allocated.start, {"ThreadLocalAllocBuffer::_start"}},
    {OPTIONAL, &vm.allocated.top, {"ThreadLocalAllocBuffer::_top"}},

    {OPTIONAL, &vm.monitor.awaited, {"JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"}},
    {OPTIONAL, &vm.monitor.waited_on, {"JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor"}},
    {OPTIONAL, &vm.monitor.object, {"ObjectMonitor::_object"}},
    {OPTIONAL, &vm.monitor.owner, {"ObjectMonitor::_owner"}},
    {OPTIONAL, &vm.monitor.stack_locker, {"ObjectMonitor::_stack_locker"}},
    {OPTIONAL, &vm.monitor.owner_id, {"JavaThread::_monitor_owner_id"}},
    {OPTIONAL, &vm.monitor.lock_stack, {"JavaThread::_lock_stack"}},
    {OPTIONAL, &vm.monitor.lock_top, {"LockStack::_top"}},
    {OPTIONAL, &vm.monitor.locks, {"LockStack::_base[0]"}},

    {OPTIONAL, &vm.virtual.mounted, {"JavaThread::_vthread"}},
    {OPTIONAL, &vm.virtual.entry, {"JavaThread::_cont_entry"}},

    {OPTIONAL, &vm.oops.heap, {"Universe::_collectedHeap"}},
    {OPTIONAL, &vm.oops.base, {"CompressedOops::_base", "CompressedOops::_narrow_oop._base",
                               "Universe::_narrow_oop._base"}},
    {OPTIONAL, &vm.oops.shift, {"CompressedOops::_shift", "CompressedOops::_narrow_oop._shift",
                                "Universe::_narrow_oop._shift"}},
    {OPTIONAL, &vm.oops.class_base, {"CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base",
                                     "Universe::_narrow_klass._base"}},
    {OPTIONAL, &vm.oops.class_shift, {"CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift",
                                      "Universe::_narrow_klass._shift"}},

    {OPTIONAL, &vm.zgc.heap, {"ZCollectedHeap::_heap"}},
    {OPTIONAL_SIZE, &vm.zgc.heap_size, {"ZHeap"}},
    {OPTIONAL, &vm.zgc.allocator, {"ZHeap::_page_allocator"}},
    {OPTIONAL, &vm.zgc.page_table, {"ZHeap::_page_table"}},
    {OPTIONAL, &vm.zgc.map, {"ZGranuleMapForForwarding::_map"}},
    {OPTIONAL, &vm.zgc.alignment, {"ZForwarding::_object_alignment_shift"}},
    {OPTIONAL, &vm.zgc.entries, {"ZForwarding::_entries"}},
    {OPTIONAL_SIZE, &vm.zgc.forwarding_size, {"ZForwarding"}},
    {OPTIONAL, &vm.zgc.globals, {"ZGlobalsForVMStructs::_instance_p"}},
    {OPTIONAL, &vm.zgc.offset_mask, {"ZGlobalsForVMStructs::_ZAddressOffsetMask"}},
    {OPTIONAL, &vm.zgc.good_mask, {"ZGlobalsForVMStructs::_ZPointerLoadGoodMask"}},
    /* Beside the form with generations, that without has an X in its names. */
    {OPTIONAL, &vm.zgc.single.table, {"XHeap::_forwarding_table", "ZHeap::_forwarding_table"}},
    {OPTIONAL_SIZE, &vm.zgc.single.forwarding_size, {"XForwarding", "ZForwarding"}},
    {OPTIONAL, &vm.zgc.single.globals, {"XGlobalsForVMStructs::_instance_p", "ZGlobalsForVMStructs::_instance_p"}},
    {OPTIONAL, &vm.zgc.single.offset_mask, {"XGlobalsForVMStructs::_XAddressOffsetMask",
                                            "ZGlobalsForVMStructs::_ZAddressOffsetMask"}},
    {OPTIONAL, &vm.zgc.single.good_mask, {"XGlobalsForVMStructs::_XAddressGoodMask",
                                          "ZGlobalsForVMStructs::_ZAddressGoodMask"}},

    {OFFSET, &vm.anchor.sp, {"JavaFrameAnchor::_last_Java_sp"}},
    {OFFSET, &vm.anchor.pc, {"JavaFrameAnchor::_last_Java_pc"}},
    {OFFSET, &vm.anchor.fp, {"JavaFrameAnchor::_last_Java_fp"}},
    {OFFSET, &vm.anchor.in_call_wrapper, {"JavaCallWrapper::_anchor"}},
    {OFFSET, &vm.anchor.call_stub_return, {"StubRoutines::_call_stub_return_address"}},
    {CONSTANT, &vm.anchor.wrapper_slot, {"frame::entry_frame_call_wrapper_offset"}},

    {OFFSET, &vm.heap.list, {"CodeCache::_heaps", "CodeCache::_heap"}},
    {OPTIONAL, &vm.heap.only, {"CodeCache::_heap"}},
    {OFFSET, &vm.heap.list_length, {"GrowableArrayBase::_len", "GenericGrowableArray::_len"}},
    {OFFSET, &vm.heap.list_data, {"GrowableArray<int>::_data"}},
    {OFFSET, &vm.heap.memory, {"CodeHeap::_memory"}},
    {OFFSET, &vm.heap.segment_map, {"CodeHeap::_segmap"}},
    {OFFSET, &vm.heap.segment_shift, {"CodeHeap::_log2_segment_size"}},
    {OFFSET, &vm.heap.low, {"VirtualSpace::_low"}},
    {OFFSET, &vm.heap.high, {"VirtualSpace::_high"}},
    {SIZE, &vm.heap.block_size, {"HeapBlock"}},
    {OFFSET, &vm.heap.block_used, {"HeapBlock::Header::_used"}},
    {OFFSET, &vm.heap.block_length, {"HeapBlock::Header::_length"}},

    {OFFSET, &vm.interpreter.queue, {"AbstractInterpreter::_code"}},
    {OFFSET, &vm.interpreter.buffer, {"StubQueue::_stub_buffer"}},
    {OFFSET, &vm.interpreter.limit, {"StubQueue::_buffer_limit"}},
    {OFFSET, &vm.interpreter.begin, {"StubQueue::_queue_begin"}},
    {OFFSET, &vm.interpreter.end, {"StubQueue::_queue_end"}},
    {OFFSET, &vm.interpreter.codelet_size, {"InterpreterCodelet::_size"}},
    {OFFSET, &vm.interpreter.codelet_description, {"InterpreterCodelet::_description"}},

    {OFFSET, &vm.blob.name, {"CodeBlob::_name"}},
    {OFFSET, &vm.blob.size, {"CodeBlob::_size"}},
    {OFFSET, &vm.blob.frame_size, {"CodeBlob::_frame_size"}},
    {FIELD, &vm.blob.frame_complete, {"CodeBlob::_frame_complete_offset"}},
    {PLACE, &vm.blob.code, {"*CodeBlob::_code_begin", "CodeBlob::_code_offset"}},

    {OFFSET, &vm.nmethod.method, {"nmethod::_method", "CompiledMethod::_method"}},
    {OFFSET, &vm.nmethod.original_pc, {"nmethod::_orig_pc_offset"}},
    {OFFSET, &vm.nmethod.stubs, {"nmethod::_stub_offset"}},
    {OFFSET, &vm.nmethod.compile_id, {"nmethod::_compile_id"}},
    {OFFSET, &vm.nmethod.entry_bci, {"nmethod::_entry_bci"}},
    {OFFSET, &vm.nmethod.osr_entry, {"nmethod::_osr_entry_point"}},
    {FIELD, &vm.nmethod.level, {"nmethod::_comp_level"}},
    {PLACE, &vm.nmethod.records, {"*nmethod::_immutable_data+nmethod::_scopes_pcs_offset",
                                  "nmethod::_scopes_pcs_offset"}},
    {PLACE, &vm.nmethod.records_end, {"*nmethod::_immutable_data+nmethod::_scopes_data_offset",
                                      "nmethod::_dependencies_offset"}},
    {PLACE, &vm.nmethod.scopes, {"*nmethod::_immutable_data+nmethod::_scopes_data_offset",
                                 "*CompiledMethod::_scopes_data_begin",
                                 "nmethod::_scopes_data_offset"}},
    {PLACE, &vm.nmethod.metadata, {"*CodeBlob::_mutable_data+CodeBlob::_relocation_size",
                                   "nmethod::_metadata_offset"}},
    {PLACE, &vm.nmethod.null_checks, {"*nmethod::_immutable_data+nmethod::_nul_chk_table_offset",
                                      "nmethod::_nul_chk_table_offset"}},
    {PLACE, &vm.nmethod.null_checks_end, {"*nmethod::_immutable_data+nmethod::_handler_table_offset",
                                          "nmethod::_nmethod_end_offset"}},
    {SIZE, &vm.nmethod.record_size, {"PcDesc"}},
    {OFFSET, &vm.nmethod.record_pc, {"PcDesc::_pc_offset"}},
    {OFFSET, &vm.nmethod.record_scope, {"PcDesc::_scope_decode_offset"}},

    {OFFSET, &vm.method.body, {"Method::_constMethod"}},
    {OFFSET, &vm.method.access, {"Method::_access_flags"}},
    {OFFSET, &vm.method.counters, {"Method::_method_counters"}},
    {OFFSET, &vm.method.profile, {"Method::_method_data"}},
    {FIELD, &vm.method.intrinsic, {"Method::_intrinsic_id"}},
    {SIZE, &vm.method.size, {"Method"}},
    {SIZE, &vm.method.body_size, {"ConstMethod"}},
    {OFFSET, &vm.method.pool, {"ConstMethod::_constants"}},
    {OFFSET, &vm.method.name_index, {"ConstMethod::_name_index"}},
    {OFFSET, &vm.method.signature_index, {"ConstMethod::_signature_index"}},
    {OFFSET, &vm.method.code_size, {"ConstMethod::_code_size"}},
    {OFFSET, &vm.method.body_flags, {"ConstMethod::_flags._flags", "ConstMethod::_flags"}},
    {CONSTANT, &vm.method.has_lines, {"ConstMethodFlags::_misc_has_linenumber_table",
                                      "ConstMethod::_has_linenumber_table"}},

    {SIZE, &vm.pool.header_size, {"ConstantPool"}},
    {OFFSET, &vm.pool.holder, {"ConstantPool::_pool_holder"}},
    {OFFSET, &vm.pool.length, {"ConstantPool::_length"}},
    {OFFSET, &vm.pool.cache, {"ConstantPool::_cache"}},
    {OPTIONAL, &vm.pool.classes, {"ConstantPool::_resolved_klasses"}},
    {OPTIONAL, &vm.calls.array, {"ConstantPoolCache::_resolved_method_entries"}},
    {SIZE, &vm.calls.header_size, {"ConstantPoolCache"}},
    {SIZE, &vm.calls.entry_size, {"ResolvedMethodEntry", "ConstantPoolCacheEntry"}},
    {OFFSET, &vm.calls.pool_index, {"ResolvedMethodEntry::_cpool_index", "ConstantPoolCacheEntry::_indices"}},
    {OFFSET, &vm.klass.layout, {"Klass::_layout_helper"}},
    {OFFSET, &vm.klass.super, {"Klass::_super"}},
    {OFFSET, &vm.klass.methods, {"InstanceKlass::_methods"}},
    {OFFSET, &vm.klass.name, {"Klass::_name"}},
    {OFFSET, &vm.klass.access, {"Klass::_access_flags", "InstanceKlass::_access_flags"}},
    {OFFSET, &vm.symbol.length, {"Symbol::_length"}},
    {OFFSET, &vm.symbol.body, {"Symbol::_body"}},

    {OFFSET, &vm.flag.array, {"JVMFlag::flags", "Flag::flags"}},
    {OFFSET, &vm.flag.count, {"JVMFlag::numFlags", "Flag::numFlags"}},
    {SIZE, &vm.flag.size, {"JVMFlag", "Flag"}},
    {OFFSET, &vm.flag.name, {"JVMFlag::_name", "Flag::_name"}},
    {OFFSET, &vm.flag.value, {"JVMFlag::_addr", "Flag::_addr"}},
    {OFFSET, &vm.flag.origin, {"JVMFlag::_flags", "Flag::_flags"}},

    /* Where 16 of a symbol's random bits lie. From 17 they share a word with the reference count. */
    {OFFSET, &vm.symbol.hash, {"Symbol::_identity_hash", "Symbol::_hash_and_refcount"}},
};

/* What the tables do not tell. Each row applies from its version on. */
static const struct {
    Address since;
    Address *target;
    intptr_t add;
} by_version[] = {
    {15, &vm.symbol.hash, 2},          /* the upper half of _hash_and_refcount */
    {16, &vm.monitor.object_is_handle, 1}, /* JDK-8247281 */
    {16, &vm.thread.object_is_handle, 1},  /* JDK-8244997 */
    {20, &vm.unsigned5_bias, 1},       /* JDK-8292758 */
};
/* clang-format on */

static bool find_field(const VmStructs *structs, const char *name, Field *field) {
    static const struct {
        const char *name;
        size_t width;
    } types[] = {{"int", 4}, {"int16_t", 2}, {"u2", 2}, {"u1", 1}, {"CompLevel", 1}};
    VmField found;
    if (!vmstructs_field(structs, name, &found) || !found.type) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(found.type, types[i].name) == 0) {
            *field = (Field){found.value, types[i].width, *found.type == 'u'};
            return true;
        }
    }
    return false;
}

static bool find_place(const VmStructs *structs, const char *way, Place *place) {
    *place = (Place){.from_pointer = *way == '*'};
    if (!place->from_pointer) {
        /* A distance that has shrunk counts from somewhere else, as _metadata_offset does in 23. */
        return find_field(structs, way, &place->distance) && place->distance.width == sizeof(int32_t);
    }
    char name[64];
    VmField pointer = {0};
    const char *plus = strchr(way, '+');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(way + 1, "+"), way + 1);
    bool found = vmstructs_field(structs, name, &pointer);
    place->pointer = pointer.value;
    return found && (!plus || find_field(structs, plus + 1, &place->distance));
}

static bool try_way(const VmStructs *structs, const Row *row, const char *way) {
    VmField field = {0};
    switch (row->kind) {
    case FIELD: return find_field(structs, way, row->target);
    case PLACE: return find_place(structs, way, row->target);
    case SIZE:
    case OPTIONAL_SIZE: return vmstructs_size(structs, way, row->target);
    case CONSTANT: return vmstructs_constant(structs, way, row->target);
    default: {
        bool found = vmstructs_field(structs, way, &field);
        *(Address *)row->target = field.value;
        return found;
    }
    }
}

bool layout_load(const VmStructs *structs, Address version, Error *error) {
    vm = (Layout){.version = version};
    for (const Row *row = rows; row < rows + COUNT_OF(rows); row++) {
        bool found = try_way(structs, row, row->ways[0]);
        for (size_t i = 1; !found && i < COUNT_OF(row->ways) && row->ways[i]; i++) {
            found = try_way(structs, row, row->ways[i]);
        }
        if (!found && row->kind != OPTIONAL && row->kind != OPTIONAL_SIZE) {
            return fail(error, "this JVM's layout is unknown: its structure tables lack %s",
                        row->ways[0] + strspn(row->ways[0], "*"));
        }
    }
    for (size_t i = 0; i < COUNT_OF(by_version); i++) {
        *by_version[i].target += vm.version >= by_version[i].since ? (Address)by_version[i].add : 0;
    }
    vm.interpreter.bcp_slot = (Address)interpreted_bcp_slot(version >= 9);
    return true;
}
