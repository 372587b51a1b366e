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
    SECTION, /* "*pointer", "distance", "*pointer+distance" or "distance+distance" */
    SIZE,
    OPTIONAL_SIZE,
    CONSTANT,
    OPTIONAL_CONSTANT, /* version.c has a value for JVMs that lack it */
} LayoutRowKind;

typedef struct {
    LayoutRowKind kind;
    void *target;
    const char *names[3];
    unsigned since; /* an optional row is needed from this JDK on; 0 for never */
} LayoutRow;

/* clang-format off */
static const LayoutRow rows[] = {
    {OFFSET, &vm.thread.anchor, .names = {"JavaThread::_anchor"}},
    {OFFSET, &vm.thread.stack_base, .names = {"JavaThread::_stack_base", "Thread::_stack_base"}},
    {OFFSET, &vm.thread.os_thread, .names = {"JavaThread::_osthread", "Thread::_osthread"}},
    {OFFSET, &vm.thread.os_thread_id, .names = {"OSThread::_thread_id"}},
    {OFFSET, &vm.thread.vframe_array_head, .names = {"JavaThread::_vframe_array_head"}},
    {OFFSET, &vm.thread.state, .names = {"JavaThread::_thread_state"}},
    {OFFSET, &vm.thread.poll_pc, .names = {"JavaThread::_saved_exception_pc"}},
    {CONSTANT, &vm.thread.in_java, .names = {"_thread_in_Java"}},
    {OFFSET, &vm.thread.object, .names = {"JavaThread::_threadObj"}},
    {OPTIONAL, &vm.threads.list, .names = {"Threads::_thread_list"}},
    {OFFSET, &vm.threads.count, .names = {"Threads::_number_of_threads"}},
    {OPTIONAL, &vm.threads.next, .names = {"JavaThread::_next"}},
    {OFFSET, &vm.threads.stack_size, .names = {"JavaThread::_stack_size", "Thread::_stack_size"}},
    {OPTIONAL, &vm.threads.compiler_env, .names = {"CompilerThread::_env"}},

    {OFFSET, &vm.allocated.bytes, .names = {"Thread::_allocated_bytes"}},
    {OFFSET, &vm.allocated.tlab, .names = {"Thread::_tlab"}},
    {OFFSET, &vm.allocated.tlab_start, .names = {"ThreadLocalAllocBuffer::_start"}},
    {OFFSET, &vm.allocated.tlab_top, .names = {"ThreadLocalAllocBuffer::_top"}},

    {OFFSET, &vm.monitor.pending, .names = {"JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"}},
    {OFFSET, &vm.monitor.waiting, .names = {"JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor"}},
    {OFFSET, &vm.monitor.object, .names = {"ObjectMonitor::_object"}},
    {OFFSET, &vm.monitor.owner, .names = {"ObjectMonitor::_owner"}},
    {OPTIONAL, &vm.monitor.stack_locker, .names = {"ObjectMonitor::_stack_locker"}},
    {OPTIONAL, &vm.monitor.owner_id, .names = {"JavaThread::_monitor_owner_id"}, .since = 24},
    {OPTIONAL, &vm.monitor.lock_stack, .names = {"JavaThread::_lock_stack"}, .since = 21},
    {OPTIONAL, &vm.monitor.lock_top, .names = {"LockStack::_top"}, .since = 21},
    {OPTIONAL, &vm.monitor.lock_base, .names = {"LockStack::_base[0]"}, .since = 21},
    {OPTIONAL_SIZE, &vm.monitor.lock_stack_size, .names = {"LockStack"}, .since = 21},
    {OPTIONAL_CONSTANT, &vm.monitor.anonymous_owner, .names = {"ObjectMonitor::ANONYMOUS_OWNER"}},
    {OPTIONAL_CONSTANT, &vm.monitor.highest_marker, .names = {"ObjectMonitor::DEFLATER_MARKER"}},
    {OPTIONAL, &vm.monitor.in_use, .names = {"ObjectSynchronizer::_in_use_list"}},
    {OPTIONAL, &vm.monitor.list_head, .names = {"MonitorList::_head"}},
    {OPTIONAL, &vm.monitor.next, .names = {"ObjectMonitor::_next_om"}},

    {OPTIONAL, &vm.virtual.vthread, .names = {"JavaThread::_vthread"}, .since = 21},
    {OPTIONAL, &vm.virtual.cont_entry, .names = {"JavaThread::_cont_entry"}, .since = 25},
    {OPTIONAL, &vm.virtual.entry_parent, .names = {"ContinuationEntry::_parent"}},

    {OPTIONAL, &vm.oops.heap, .names = {"Universe::_collectedHeap"}},
    {OPTIONAL, &vm.reserved.region, .names = {"CollectedHeap::_reserved"}},
    {OPTIONAL, &vm.reserved.start, .names = {"MemRegion::_start"}},
    {OPTIONAL, &vm.reserved.words, .names = {"MemRegion::_word_size"}},
    {OPTIONAL, &vm.oops.base, .names = {"CompressedOops::_base", "CompressedOops::_narrow_oop._base",
        "Universe::_narrow_oop._base"}},
    {OPTIONAL, &vm.oops.shift, .names = {"CompressedOops::_shift", "CompressedOops::_narrow_oop._shift",
        "Universe::_narrow_oop._shift"}},
    {OPTIONAL, &vm.oops.class_base, .names = {"CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base",
        "Universe::_narrow_klass._base"}},
    {OPTIONAL, &vm.oops.class_shift, .names = {"CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift",
        "Universe::_narrow_klass._shift"}},
    {OPTIONAL_CONSTANT, &vm.oops.compact_class_shift, .names = {"markWord::klass_shift"}},

    {OPTIONAL, &vm.zgc.heap, .names = {"ZCollectedHeap::_heap"}},
    {OPTIONAL_SIZE, &vm.zgc.heap_size, .names = {"ZHeap"}},
    {OPTIONAL, &vm.zgc.allocator, .names = {"ZHeap::_page_allocator"}},
    {OPTIONAL, &vm.zgc.page_table, .names = {"ZHeap::_page_table"}},
    {OPTIONAL, &vm.zgc.map, .names = {"ZGranuleMapForForwarding::_map"}},
    {OPTIONAL, &vm.zgc.alignment, .names = {"ZForwarding::_object_alignment_shift"}},
    {OPTIONAL, &vm.zgc.entries, .names = {"ZForwarding::_entries"}},
    {OPTIONAL_SIZE, &vm.zgc.forwarding_size, .names = {"ZForwarding"}},
    {OPTIONAL, &vm.zgc.globals, .names = {"ZGlobalsForVMStructs::_instance_p"}},
    {OPTIONAL, &vm.zgc.offset_mask, .names = {"ZGlobalsForVMStructs::_ZAddressOffsetMask"}},
    {OPTIONAL, &vm.zgc.good_mask, .names = {"ZGlobalsForVMStructs::_ZPointerLoadGoodMask"}},
    /* In a JDK that has both forms of ZGC, the names of the non-generational one begin with X. */
    {OPTIONAL, &vm.zgc.non_generational.table, .names = {"XHeap::_forwarding_table", "ZHeap::_forwarding_table"}},
    {OPTIONAL_SIZE, &vm.zgc.non_generational.forwarding_size, .names = {"XForwarding", "ZForwarding"}},
    {OPTIONAL, &vm.zgc.non_generational.globals, .names = {"XGlobalsForVMStructs::_instance_p", "ZGlobalsForVMStructs::_instance_p"}},
    {OPTIONAL, &vm.zgc.non_generational.offset_mask, .names = {"XGlobalsForVMStructs::_XAddressOffsetMask",
        "ZGlobalsForVMStructs::_ZAddressOffsetMask"}},
    {OPTIONAL, &vm.zgc.non_generational.good_mask, .names = {"XGlobalsForVMStructs::_XAddressGoodMask",
        "ZGlobalsForVMStructs::_ZAddressGoodMask"}},

    {OFFSET, &vm.anchor.sp, .names = {"JavaFrameAnchor::_last_Java_sp"}},
    {OFFSET, &vm.anchor.pc, .names = {"JavaFrameAnchor::_last_Java_pc"}},
    {OFFSET, &vm.anchor.fp, .names = {"JavaFrameAnchor::_last_Java_fp"}},
    {OFFSET, &vm.anchor.in_call_wrapper, .names = {"JavaCallWrapper::_anchor"}},
    {OFFSET, &vm.anchor.call_stub_return, .names = {"StubRoutines::_call_stub_return_address"}},
    {OPTIONAL_CONSTANT, &vm.anchor.wrapper_slot, .names = {"frame::entry_frame_call_wrapper_offset"}},

    {OFFSET, &vm.code_heap.list, .names = {"CodeCache::_heaps", "CodeCache::_heap"}},
    {OPTIONAL, &vm.code_heap.single, .names = {"CodeCache::_heap"}},
    {OFFSET, &vm.code_heap.list_length, .names = {"GrowableArrayBase::_len", "GenericGrowableArray::_len"}},
    {OFFSET, &vm.code_heap.list_data, .names = {"GrowableArray<int>::_data"}},
    {OFFSET, &vm.code_heap.memory, .names = {"CodeHeap::_memory"}},
    {OFFSET, &vm.code_heap.segment_map, .names = {"CodeHeap::_segmap"}},
    {OFFSET, &vm.code_heap.segment_shift, .names = {"CodeHeap::_log2_segment_size"}},
    {OFFSET, &vm.code_heap.low, .names = {"VirtualSpace::_low"}},
    {OFFSET, &vm.code_heap.high, .names = {"VirtualSpace::_high"}},
    {SIZE, &vm.code_heap.block_size, .names = {"HeapBlock"}},
    {OFFSET, &vm.code_heap.block_used, .names = {"HeapBlock::Header::_used"}},
    {OFFSET, &vm.code_heap.block_length, .names = {"HeapBlock::Header::_length"}},

    {OFFSET, &vm.interpreter.queue, .names = {"AbstractInterpreter::_code"}},
    {OFFSET, &vm.interpreter.buffer, .names = {"StubQueue::_stub_buffer"}},
    {OFFSET, &vm.interpreter.limit, .names = {"StubQueue::_buffer_limit"}},
    {OFFSET, &vm.interpreter.begin, .names = {"StubQueue::_queue_begin"}},
    {OFFSET, &vm.interpreter.end, .names = {"StubQueue::_queue_end"}},
    {OFFSET, &vm.interpreter.codelet_size, .names = {"InterpreterCodelet::_size"}},
    {OFFSET, &vm.interpreter.codelet_description, .names = {"InterpreterCodelet::_description"}},
    {OFFSET, &vm.interpreter.codelet_opcode, .names = {"InterpreterCodelet::_bytecode"}},

    {OFFSET, &vm.blob.name, .names = {"CodeBlob::_name"}},
    {OFFSET, &vm.blob.size, .names = {"CodeBlob::_size"}},
    {OFFSET, &vm.blob.frame_size, .names = {"CodeBlob::_frame_size"}},
    {INT_FIELD, &vm.blob.frame_complete, .names = {"CodeBlob::_frame_complete_offset"}},
    {SECTION, &vm.blob.code, .names = {"*CodeBlob::_code_begin", "CodeBlob::_code_offset"}},

    {OFFSET, &vm.nmethod.method, .names = {"nmethod::_method", "CompiledMethod::_method"}},
    {OFFSET, &vm.nmethod.orig_pc_offset, .names = {"nmethod::_orig_pc_offset"}},
    {OFFSET, &vm.nmethod.stub_offset, .names = {"nmethod::_stub_offset"}},
    {OFFSET, &vm.nmethod.compile_id, .names = {"nmethod::_compile_id"}},
    {OFFSET, &vm.nmethod.entry_bci, .names = {"nmethod::_entry_bci"}},
    {OFFSET, &vm.nmethod.osr_entry, .names = {"nmethod::_osr_entry_point"}},
    {INT_FIELD, &vm.nmethod.comp_level, .names = {"nmethod::_comp_level"}},
    {SECTION, &vm.nmethod.pc_descs, .names = {"*nmethod::_immutable_data+nmethod::_scopes_pcs_offset",
        "nmethod::_scopes_pcs_offset"}},
    {SECTION, &vm.nmethod.pc_descs_end, .names = {"*nmethod::_immutable_data+nmethod::_scopes_data_offset",
        "nmethod::_dependencies_offset"}},
    {SECTION, &vm.nmethod.scopes_data, .names = {"*nmethod::_immutable_data+nmethod::_scopes_data_offset",
        "*CompiledMethod::_scopes_data_begin",
        "nmethod::_scopes_data_offset"}},
    {SECTION, &vm.nmethod.metadata, .names = {"*CodeBlob::_mutable_data+CodeBlob::_relocation_size",
        "nmethod::_metadata_offset",
        "CodeBlob::_data_offset+nmethod::_metadata_offset"}},
    {SECTION, &vm.nmethod.null_checks, .names = {"*nmethod::_immutable_data+nmethod::_nul_chk_table_offset",
        "nmethod::_nul_chk_table_offset"}},
    {SECTION, &vm.nmethod.null_checks_end, .names = {"*nmethod::_immutable_data+nmethod::_handler_table_offset",
        "nmethod::_nmethod_end_offset"}},
    {SIZE, &vm.nmethod.pc_desc_size, .names = {"PcDesc"}},
    {OFFSET, &vm.nmethod.pc_desc_pc_offset, .names = {"PcDesc::_pc_offset"}},
    {OFFSET, &vm.nmethod.pc_desc_scope_offset, .names = {"PcDesc::_scope_decode_offset"}},

    {OFFSET, &vm.method.const_method, .names = {"Method::_constMethod"}},
    {OFFSET, &vm.method.access, .names = {"Method::_access_flags"}},
    {OFFSET, &vm.method.method_counters, .names = {"Method::_method_counters"}},
    {OFFSET, &vm.method.method_data, .names = {"Method::_method_data"}},
    {OFFSET, &vm.method.nmethod, .names = {"Method::_code"}},
    {INT_FIELD, &vm.method.intrinsic_id, .names = {"Method::_intrinsic_id"}},
    {SIZE, &vm.method.size, .names = {"Method"}},
    {SIZE, &vm.method.const_method_size, .names = {"ConstMethod"}},
    {OFFSET, &vm.method.constants, .names = {"ConstMethod::_constants"}},
    {OFFSET, &vm.method.name_index, .names = {"ConstMethod::_name_index"}},
    {OFFSET, &vm.method.signature_index, .names = {"ConstMethod::_signature_index"}},
    {OFFSET, &vm.method.code_size, .names = {"ConstMethod::_code_size"}},
    {OFFSET, &vm.method.number, .names = {"ConstMethod::_method_idnum"}},
    {OFFSET, &vm.method.flags, .names = {"ConstMethod::_flags._flags", "ConstMethod::_flags"}},
    {CONSTANT, &vm.method.has_line_numbers, .names = {"ConstMethodFlags::_misc_has_linenumber_table",
        "ConstMethod::_has_linenumber_table"}},

    {SIZE, &vm.constant_pool.header_size, .names = {"ConstantPool"}},
    {OFFSET, &vm.constant_pool.holder, .names = {"ConstantPool::_pool_holder"}},
    {OFFSET, &vm.constant_pool.length, .names = {"ConstantPool::_length"}},
    {OFFSET, &vm.constant_pool.cache, .names = {"ConstantPool::_cache"}},
    {OPTIONAL, &vm.constant_pool.resolved_klasses, .names = {"ConstantPool::_resolved_klasses"}, .since = 10},
    {OPTIONAL, &vm.cp_cache.method_entries, .names = {"ConstantPoolCache::_resolved_method_entries"}, .since = 22},
    {SIZE, &vm.cp_cache.header_size, .names = {"ConstantPoolCache"}},
    {SIZE, &vm.cp_cache.entry_size, .names = {"ResolvedMethodEntry", "ConstantPoolCacheEntry"}},
    {OFFSET, &vm.cp_cache.pool_index, .names = {"ResolvedMethodEntry::_cpool_index", "ConstantPoolCacheEntry::_indices"}},
    {OFFSET, &vm.klass.layout_helper, .names = {"Klass::_layout_helper"}},
    {OFFSET, &vm.klass.super, .names = {"Klass::_super"}},
    {OFFSET, &vm.klass.methods, .names = {"InstanceKlass::_methods"}},
    {OFFSET, &vm.klass.method_ids, .names = {"InstanceKlass::_methods_jmethod_ids"}},
    {OFFSET, &vm.klass.in_mirror, .names = {"java_lang_Class::_klass_offset"}},
    {OFFSET, &vm.array_items, .names = {"Array<Method*>::_data"}},
    {OFFSET, &vm.klass.name, .names = {"Klass::_name"}},
    {OFFSET, &vm.klass.access, .names = {"Klass::_access_flags", "InstanceKlass::_access_flags"}},
    {OFFSET, &vm.symbol.length, .names = {"Symbol::_length", "Symbol::_length_and_refcount"}},
    {OFFSET, &vm.symbol.body, .names = {"Symbol::_body"}},

    {OPTIONAL, &vm.perf_memory, .names = {"PerfMemory::_start"}},

    {OFFSET, &vm.flag.array, .names = {"JVMFlag::flags", "Flag::flags"}},
    {OFFSET, &vm.flag.count, .names = {"JVMFlag::numFlags", "Flag::numFlags"}},
    {SIZE, &vm.flag.size, .names = {"JVMFlag", "Flag"}},
    {OFFSET, &vm.flag.name, .names = {"JVMFlag::_name", "Flag::_name"}},
    {OFFSET, &vm.flag.value, .names = {"JVMFlag::_addr", "Flag::_addr"}},
    {OFFSET, &vm.flag.origin, .names = {"JVMFlag::_flags", "Flag::_flags"}},
    {OPTIONAL_CONSTANT, &vm.flag.origin_mask, .names = {"JVMFlag::VALUE_ORIGIN_MASK"}},

    /* 16 bits of a Symbol's random identity hash. In later JDKs they share a word with the reference count. */
    {OFFSET, &vm.symbol.hash, .names = {"Symbol::_identity_hash", "Symbol::_hash_and_refcount"}},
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
    spec += section->from_pointer;
    char first[64];
    VmField pointer = {0};
    const char *plus = strchr(spec, '+');
    snprintf(first, sizeof first, "%.*s", (int)strcspn(spec, "+"), spec);
    /* An offset that is narrower than 32 bits counts from another section, as _metadata_offset does in JDK 23.
     */
    bool found = section->from_pointer ? vmstructs_field(structs, first, &pointer)
                                       : find_int_field(structs, first, &section->distances[0]) &&
                                             section->distances[0].width == sizeof(int32_t);
    section->pointer = pointer.value;
    return found && (!plus || find_int_field(structs, plus + 1, &section->distances[1]));
}

static bool try_name(const VmStructs *structs, const LayoutRow *row, const char *spec) {
    VmField field = {0};
    switch (row->kind) {
    case INT_FIELD: return find_int_field(structs, spec, row->target);
    case SECTION: return find_section(structs, spec, row->target);
    case SIZE:
    case OPTIONAL_SIZE: return vmstructs_size(structs, spec, row->target);
    case CONSTANT:
    case OPTIONAL_CONSTANT: return vmstructs_constant(structs, spec, row->target);
    default: {
        bool found = vmstructs_field(structs, spec, &field);
        *(Address *)row->target = field.value;
        return found;
    }
    }
}

bool layout_load(const VmStructs *structs, unsigned jvmti_major, Error *error) {
    vm = (VmLayout){.version = version_of(jvmti_major)};
    for (const LayoutRow *row = rows; row < rows + COUNT_OF(rows); row++) {
        bool found = try_name(structs, row, row->names[0]);
        for (size_t i = 1; !found && i < COUNT_OF(row->names) && row->names[i]; i++) {
            found = try_name(structs, row, row->names[i]);
        }
        bool is_optional =
            row->kind == OPTIONAL || row->kind == OPTIONAL_SIZE || row->kind == OPTIONAL_CONSTANT;
        if (!found && (!is_optional || (row->since && vm.version >= row->since))) {
            return fail(error, "this JVM's layout is unknown: its structure tables lack %s",
                        row->names[0] + strspn(row->names[0], "*"));
        }
    }
    version_apply(&vm);
    return true;
}
