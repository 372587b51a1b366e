/* Finds the members of `vm` in the JVM's structure tables.
 *
 * A row lists the names that one thing has had in different JDKs, and the first that this JVM has is taken. So
 * the layout follows from the fields that a JVM has. version.c adds what the tables do not tell. */
#include "agent/hotspot/layout.h"

#include <stdio.h>
#include <string.h>

#include "agent/hotspot/version.h"

VmLayout vm;

typedef enum {
    OFFSET,   /* or a static field's address */
    OPTIONAL, /* likewise, but it may be missing */
    INT_FIELD,
    SECTION, /* "*pointer", "distance" or "*pointer+distance" */
    SIZE,
    OPTIONAL_SIZE,
    CONSTANT,
} LayoutRowKind;

typedef struct {
    LayoutRowKind kind;
    void *target;
    const char *names[3];
} LayoutRow;

/* clang-format off */
static const LayoutRow rows[] = {
    {OFFSET, &vm.thread.anchor, {"JavaThread::_anchor"}},
    {OFFSET, &vm.thread.stack_base, {"JavaThread::_stack_base", "Thread::_stack_base"}},
    {OFFSET, &vm.thread.os_thread, {"JavaThread::_osthread", "Thread::_osthread"}},
    {OFFSET, &vm.thread.os_thread_id, {"OSThread::_thread_id"}},
    {OFFSET, &vm.thread.vframe_array_head, {"JavaThread::_vframe_array_head"}},
    {OPTIONAL, &vm.thread.object, {"JavaThread::_threadObj"}},
    {OPTIONAL, &vm.threads.list, {"Threads::_thread_list"}},
    {OPTIONAL, &vm.threads.count, {"Threads::_number_of_threads"}},
    {OPTIONAL, &vm.threads.next, {"JavaThread::_next"}},
    {OPTIONAL, &vm.threads.stack_size, {"JavaThread::_stack_size", "Thread::_stack_size"}},
    {OPTIONAL, &vm.threads.compiler_env, {"CompilerThread::_env"}},

    {OPTIONAL, &vm.allocated.bytes, {"Thread::_allocated_bytes"}},
    {OPTIONAL, &vm.allocated.tlab, {"Thread::_tlab"}},
    {OPTIONAL, &vm.allocated.tlab_start, {"ThreadLocalAllocBuffer::_start"}},
    {OPTIONAL, &vm.allocated.tlab_top, {"ThreadLocalAllocBuffer::_top"}},

    {OPTIONAL, &vm.monitor.pending, {"JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"}},
    {OPTIONAL, &vm.monitor.waiting, {"JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor"}},
    {OPTIONAL, &vm.monitor.object, {"ObjectMonitor::_object"}},
    {OPTIONAL, &vm.monitor.owner, {"ObjectMonitor::_owner"}},
    {OPTIONAL, &vm.monitor.stack_locker, {"ObjectMonitor::_stack_locker"}},
    {OPTIONAL, &vm.monitor.owner_id, {"JavaThread::_monitor_owner_id"}},
    {OPTIONAL, &vm.monitor.lock_stack, {"JavaThread::_lock_stack"}},
    {OPTIONAL, &vm.monitor.lock_top, {"LockStack::_top"}},
    {OPTIONAL, &vm.monitor.lock_base, {"LockStack::_base[0]"}},

    {OPTIONAL, &vm.virtual.vthread, {"JavaThread::_vthread"}},
    {OPTIONAL, &vm.virtual.cont_entry, {"JavaThread::_cont_entry"}},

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
    /* In a JDK that has both forms of ZGC, the names of the non-generational one begin with X. */
    {OPTIONAL, &vm.zgc.non_generational.table, {"XHeap::_forwarding_table", "ZHeap::_forwarding_table"}},
    {OPTIONAL_SIZE, &vm.zgc.non_generational.forwarding_size, {"XForwarding", "ZForwarding"}},
    {OPTIONAL, &vm.zgc.non_generational.globals, {"XGlobalsForVMStructs::_instance_p", "ZGlobalsForVMStructs::_instance_p"}},
    {OPTIONAL, &vm.zgc.non_generational.offset_mask, {"XGlobalsForVMStructs::_XAddressOffsetMask",
                                            "ZGlobalsForVMStructs::_ZAddressOffsetMask"}},
    {OPTIONAL, &vm.zgc.non_generational.good_mask, {"XGlobalsForVMStructs::_XAddressGoodMask",
                                          "ZGlobalsForVMStructs::_ZAddressGoodMask"}},

    {OFFSET, &vm.anchor.sp, {"JavaFrameAnchor::_last_Java_sp"}},
    {OFFSET, &vm.anchor.pc, {"JavaFrameAnchor::_last_Java_pc"}},
    {OFFSET, &vm.anchor.fp, {"JavaFrameAnchor::_last_Java_fp"}},
    {OFFSET, &vm.anchor.in_call_wrapper, {"JavaCallWrapper::_anchor"}},
    {OFFSET, &vm.anchor.call_stub_return, {"StubRoutines::_call_stub_return_address"}},
    {CONSTANT, &vm.anchor.wrapper_slot, {"frame::entry_frame_call_wrapper_offset"}},

    {OFFSET, &vm.code_heap.list, {"CodeCache::_heaps", "CodeCache::_heap"}},
    {OPTIONAL, &vm.code_heap.single, {"CodeCache::_heap"}},
    {OFFSET, &vm.code_heap.list_length, {"GrowableArrayBase::_len", "GenericGrowableArray::_len"}},
    {OFFSET, &vm.code_heap.list_data, {"GrowableArray<int>::_data"}},
    {OFFSET, &vm.code_heap.memory, {"CodeHeap::_memory"}},
    {OFFSET, &vm.code_heap.segment_map, {"CodeHeap::_segmap"}},
    {OFFSET, &vm.code_heap.segment_shift, {"CodeHeap::_log2_segment_size"}},
    {OFFSET, &vm.code_heap.low, {"VirtualSpace::_low"}},
    {OFFSET, &vm.code_heap.high, {"VirtualSpace::_high"}},
    {SIZE, &vm.code_heap.block_size, {"HeapBlock"}},
    {OFFSET, &vm.code_heap.block_used, {"HeapBlock::Header::_used"}},
    {OFFSET, &vm.code_heap.block_length, {"HeapBlock::Header::_length"}},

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
    {INT_FIELD, &vm.blob.frame_complete, {"CodeBlob::_frame_complete_offset"}},
    {SECTION, &vm.blob.code, {"*CodeBlob::_code_begin", "CodeBlob::_code_offset"}},

    {OFFSET, &vm.nmethod.method, {"nmethod::_method", "CompiledMethod::_method"}},
    {OFFSET, &vm.nmethod.orig_pc_offset, {"nmethod::_orig_pc_offset"}},
    {OFFSET, &vm.nmethod.stub_offset, {"nmethod::_stub_offset"}},
    {OFFSET, &vm.nmethod.compile_id, {"nmethod::_compile_id"}},
    {OFFSET, &vm.nmethod.entry_bci, {"nmethod::_entry_bci"}},
    {OFFSET, &vm.nmethod.osr_entry, {"nmethod::_osr_entry_point"}},
    {INT_FIELD, &vm.nmethod.comp_level, {"nmethod::_comp_level"}},
    {SECTION, &vm.nmethod.pc_descs, {"*nmethod::_immutable_data+nmethod::_scopes_pcs_offset",
                                  "nmethod::_scopes_pcs_offset"}},
    {SECTION, &vm.nmethod.pc_descs_end, {"*nmethod::_immutable_data+nmethod::_scopes_data_offset",
                                      "nmethod::_dependencies_offset"}},
    {SECTION, &vm.nmethod.scopes_data, {"*nmethod::_immutable_data+nmethod::_scopes_data_offset",
                                 "*CompiledMethod::_scopes_data_begin",
                                 "nmethod::_scopes_data_offset"}},
    {SECTION, &vm.nmethod.metadata, {"*CodeBlob::_mutable_data+CodeBlob::_relocation_size",
                                   "nmethod::_metadata_offset"}},
    {SECTION, &vm.nmethod.null_checks, {"*nmethod::_immutable_data+nmethod::_nul_chk_table_offset",
                                      "nmethod::_nul_chk_table_offset"}},
    {SECTION, &vm.nmethod.null_checks_end, {"*nmethod::_immutable_data+nmethod::_handler_table_offset",
                                          "nmethod::_nmethod_end_offset"}},
    {SIZE, &vm.nmethod.pc_desc_size, {"PcDesc"}},
    {OFFSET, &vm.nmethod.pc_desc_pc_offset, {"PcDesc::_pc_offset"}},
    {OFFSET, &vm.nmethod.pc_desc_scope_offset, {"PcDesc::_scope_decode_offset"}},

    {OFFSET, &vm.method.const_method, {"Method::_constMethod"}},
    {OFFSET, &vm.method.access, {"Method::_access_flags"}},
    {OFFSET, &vm.method.method_counters, {"Method::_method_counters"}},
    {OFFSET, &vm.method.method_data, {"Method::_method_data"}},
    {INT_FIELD, &vm.method.intrinsic_id, {"Method::_intrinsic_id"}},
    {SIZE, &vm.method.size, {"Method"}},
    {SIZE, &vm.method.const_method_size, {"ConstMethod"}},
    {OFFSET, &vm.method.constants, {"ConstMethod::_constants"}},
    {OFFSET, &vm.method.name_index, {"ConstMethod::_name_index"}},
    {OFFSET, &vm.method.signature_index, {"ConstMethod::_signature_index"}},
    {OFFSET, &vm.method.code_size, {"ConstMethod::_code_size"}},
    {OFFSET, &vm.method.flags, {"ConstMethod::_flags._flags", "ConstMethod::_flags"}},
    {CONSTANT, &vm.method.has_line_numbers, {"ConstMethodFlags::_misc_has_linenumber_table",
                                      "ConstMethod::_has_linenumber_table"}},

    {SIZE, &vm.constant_pool.header_size, {"ConstantPool"}},
    {OFFSET, &vm.constant_pool.holder, {"ConstantPool::_pool_holder"}},
    {OFFSET, &vm.constant_pool.length, {"ConstantPool::_length"}},
    {OFFSET, &vm.constant_pool.cache, {"ConstantPool::_cache"}},
    {OPTIONAL, &vm.constant_pool.resolved_klasses, {"ConstantPool::_resolved_klasses"}},
    {OPTIONAL, &vm.cp_cache.method_entries, {"ConstantPoolCache::_resolved_method_entries"}},
    {SIZE, &vm.cp_cache.header_size, {"ConstantPoolCache"}},
    {SIZE, &vm.cp_cache.entry_size, {"ResolvedMethodEntry", "ConstantPoolCacheEntry"}},
    {OFFSET, &vm.cp_cache.pool_index, {"ResolvedMethodEntry::_cpool_index", "ConstantPoolCacheEntry::_indices"}},
    {OFFSET, &vm.klass.layout_helper, {"Klass::_layout_helper"}},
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

    /* 16 bits of a Symbol's random identity hash. In later JDKs they share a word with the reference count. */
    {OFFSET, &vm.symbol.hash, {"Symbol::_identity_hash", "Symbol::_hash_and_refcount"}},
};
/* clang-format on */

static bool find_int_field(const VmStructs *structs, const char *name, VmIntField *field) {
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
            *field = (VmIntField){found.value, types[i].width, *found.type == 'u'};
            return true;
        }
    }
    return false;
}

static bool find_section(const VmStructs *structs, const char *spec, BlobSection *section) {
    *section = (BlobSection){.from_pointer = *spec == '*'};
    if (!section->from_pointer) {
        /* An offset that is narrower than 32 bits does not count from the blob's start, as with
         * _metadata_offset in JDK 23. */
        return find_int_field(structs, spec, &section->distance) && section->distance.width == sizeof(int32_t);
    }
    char name[64];
    VmField pointer = {0};
    const char *plus = strchr(spec, '+');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(spec + 1, "+"), spec + 1);
    bool found = vmstructs_field(structs, name, &pointer);
    section->pointer = pointer.value;
    return found && (!plus || find_int_field(structs, plus + 1, &section->distance));
}

static bool try_name(const VmStructs *structs, const LayoutRow *row, const char *spec) {
    VmField field = {0};
    switch (row->kind) {
    case INT_FIELD: return find_int_field(structs, spec, row->target);
    case SECTION: return find_section(structs, spec, row->target);
    case SIZE:
    case OPTIONAL_SIZE: return vmstructs_size(structs, spec, row->target);
    case CONSTANT: return vmstructs_constant(structs, spec, row->target);
    default: {
        bool found = vmstructs_field(structs, spec, &field);
        *(Address *)row->target = field.value;
        return found;
    }
    }
}

bool layout_load(const VmStructs *structs, unsigned jvmti_major, Error *error) {
    vm = (VmLayout){0};
    for (const LayoutRow *row = rows; row < rows + COUNT_OF(rows); row++) {
        bool found = try_name(structs, row, row->names[0]);
        for (size_t i = 1; !found && i < COUNT_OF(row->names) && row->names[i]; i++) {
            found = try_name(structs, row, row->names[i]);
        }
        if (!found && row->kind != OPTIONAL && row->kind != OPTIONAL_SIZE) {
            return fail(error, "this JVM's layout is unknown: its structure tables lack %s",
                        row->names[0] + strspn(row->names[0], "*"));
        }
    }
    version_apply(&vm, jvmti_major);
    return true;
}
