/* The types in the files that we write. Standard ones have exactly the JDK's fields, in its order, because some
 * readers go by position. What is ours alone goes in types of our own. */
#pragma once

#include "base/buffer.h"

/* No id may be 76: a filler's magic number, read as a record, has that type. */
typedef enum {
    TYPE_BOOLEAN = 4,
    TYPE_FLOAT,
    TYPE_SHORT,
    TYPE_INT,
    TYPE_LONG,
    TYPE_STRING,

    TYPE_SYMBOL,
    TYPE_CLASS,
    TYPE_METHOD,
    TYPE_STACK_TRACE,
    TYPE_THREAD,
    TYPE_FRAME_TYPE,
    TYPE_THREAD_STATE,
    TYPE_STACK_FRAME,
    TYPE_CLASS_LOADER,
    TYPE_PACKAGE,

    TYPE_LABEL,
    TYPE_CATEGORY,
    TYPE_CONTENT_TYPE, /* marks the annotations after it as units */
    TYPE_TIMESTAMP,
    TYPE_TIMESPAN,
    TYPE_PERCENTAGE,
    TYPE_DATA_AMOUNT,
    TYPE_MEMORY_ADDRESS,

    TYPE_OLD_OBJECT,
    TYPE_REFERENCE,
    TYPE_GC_ROOT,

    /* These four describe the whole of their chunk, and come first in a flush. */
    TYPE_BYTECODE = 98,
    TYPE_COMPILED_CODE,
    TYPE_ACTIVE_SETTING,
    TYPE_JVM_INFORMATION,
    TYPE_EXECUTION_SAMPLE,
    TYPE_CPU_LOAD,
    TYPE_LEDGER,
    TYPE_THREAD_LEDGER,
    TYPE_CODE_POSITION,
    TYPE_KIND_LEDGER,
    TYPE_WALL_SAMPLE,
    TYPE_ALLOCATION_SAMPLE,
    TYPE_MONITOR_ENTER,
    TYPE_THREAD_PARK,
    TYPE_LOCK_HOLD,
    TYPE_LIVE_OBJECT,
    TYPE_OLD_OBJECT_SAMPLE,
    TYPE_SURVIVOR,
    TYPE_CENSUS,
    TYPE_METHOD_TRACE,
    TYPE_SPAN,
    TYPE_SPAN_VISIT,
    TYPE_HOLDER_SAMPLE,
    TYPE_DEADLOCK,
    TYPE_EXCEPTION_THROW,
    TYPE_SKIPPED_EXCEPTIONS,
    TYPE_PAUSE,
    TYPE_SAFEPOINT_BEGIN,
    TYPE_VM_OPERATION,
    TYPE_GC_PAUSE,
    TYPE_GARBAGE_COLLECTION,
    TYPE_HEAP_USAGE,
    TYPE_RESIDENT_SET,
    TYPE_CPU_THROTTLING,
    TYPE_ASYNC_CALL,
    TYPE_MALLOC,
    TYPE_FREE,
    TYPE_HELD_MEMORY,
    TYPE_NATIVE_CENSUS,
    TYPE_UNSEEN_LIBRARY,
    TYPE_NATIVE_LOCK,
    TYPE_MEMORY_LEDGER,
    TYPE_ROOT_PATH,
    TYPE_ROOT_SEARCH,
} TypeId;

/* async-profiler's numbers, because its converter goes by them. */
typedef enum {
    FRAME_TYPE_INTERPRETED,
    FRAME_TYPE_JIT,
    FRAME_TYPE_INLINED,
    FRAME_TYPE_NATIVE,
    FRAME_TYPE_CPP,
    FRAME_TYPE_KERNEL,
    FRAME_TYPE_C1,
    FRAME_TYPE_COUNT,
} FrameType;

extern const char *const frame_type_names[FRAME_TYPE_COUNT];

/* Why a sample that was due is not in the file. The order is that of the ledger events' last fields. */
typedef enum { LOSS_RING_FULL, LOSS_NO_TIMER, LOSS_DISK, LOSS_MEMORY, LOSS_COUNT } Loss;

extern const struct LossName { const char *field, *json, *words; } loss_names[LOSS_COUNT];

/* Appends a metadata record: of all the types, or of the fewest that let every reader accept an empty chunk.
 * Beside the JDK's own chunks, its types for pauses are left out. Their fields vary between JDKs, and Mission
 * Control hides the events of a second type with the same name. */
void schema_write_full(Buffer *out, bool is_beside_jdk);
void schema_write_minimal(Buffer *out);
