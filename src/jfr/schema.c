#include "jfr/schema.h"

#include <stdio.h>

#include "base/error.h"
#include "base/interner.h"
#include "jfr/wire.h"

const char *const frame_type_names[FRAME_TYPE_COUNT] = {"Interpreted", "JIT compiled", "Inlined",    "Native",
                                                        "C++",         "Kernel",       "C1 compiled"};

const struct LossName loss_names[LOSS_COUNT] = {
    {"lostRingFull", "ring_full", "rings full"},
    {"lostNoTimer", "no_timer", "no timer"},
    {"lostDisk", "disk", "disk full or stalled"},
    {"lostMemory", "memory", "out of memory"},
};

enum { PLAIN, POOLED, ARRAY };

typedef struct {
    const char *name;
    TypeId type;
    int storage;
    const char *label;
    TypeId unit_type;
    const char *unit;
} FieldRow;

typedef enum { VALUE, SIMPLE_VALUE, ANNOTATION, EVENT } TypeKind;

typedef struct {
    TypeId id;
    TypeKind kind;
    const char *name, *label, *category;
    FieldRow fields[12];
} TypeRow;

/* clang-format off */
#define FIELD(field, id, how, words) {.name = (field), .type = (id), .storage = (how), .label = (words)}
#define PART(field, id, how) FIELD(field, id, how, NULL)
#define NUMBER(field) PART(field, TYPE_INT, PLAIN)
#define PACKED(field) PART(field, TYPE_STRING, PLAIN) /* by wire_bytes */
#define START_TIME {"startTime", TYPE_LONG, PLAIN, "Start Time", TYPE_TIMESTAMP, "TICKS"}
#define DURATION {"duration", TYPE_LONG, PLAIN, "Duration", TYPE_TIMESPAN, "TICKS"}
#define NANOSECONDS(field, words) {field, TYPE_LONG, PLAIN, words, TYPE_TIMESPAN, "NANOSECONDS"}
#define SHARE(field, words) {field, TYPE_FLOAT, PLAIN, words, TYPE_PERCENTAGE, NULL}
#define BYTES(field, words) {field, TYPE_LONG, PLAIN, words, TYPE_DATA_AMOUNT, "BYTES"}
#define ADDRESS(words) {"address", TYPE_LONG, PLAIN, words, TYPE_MEMORY_ADDRESS, NULL}
#define STACK FIELD("stackTrace", TYPE_STACK_TRACE, POOLED, "Stack Trace")
#define THREAD_AND_STACK FIELD("eventThread", TYPE_THREAD, POOLED, "Event Thread"), STACK
#define SAMPLE START_TIME, FIELD("sampledThread", TYPE_THREAD, POOLED, "Thread"), STACK, \
    FIELD("state", TYPE_THREAD_STATE, POOLED, "Thread State")
#define ALLOCATION_TIME {"allocationTime", TYPE_LONG, PLAIN, "Allocation Time", TYPE_TIMESTAMP, "TICKS"}
#define LIVE_OBJECT START_TIME, THREAD_AND_STACK, FIELD("objectClass", TYPE_CLASS, POOLED, "Object Class"), \
    BYTES("allocationSize", "Bytes That It Stands For"), ALLOCATION_TIME
#define TIMED_ON_THREAD START_TIME, DURATION, FIELD("eventThread", TYPE_THREAD, POOLED, "Event Thread")
#define TICK_SPAN(field, words) {field, TYPE_LONG, PLAIN, words, TYPE_TIMESPAN, "TICKS"}
#define SPAN_PART TIMED_ON_THREAD, FIELD("spanId", TYPE_LONG, PLAIN, "Span Id")
#define SAFEPOINT_ID FIELD("safepointId", TYPE_LONG, PLAIN, "Safepoint Identifier")
#define GC_ID FIELD("gcId", TYPE_INT, PLAIN, "GC Identifier")
#define SAMPLE_COUNTS \
    FIELD("recorded", TYPE_LONG, PLAIN, "Recorded"), \
    FIELD("lostRingFull", TYPE_LONG, PLAIN, "Lost to Full Rings"), \
    FIELD("lostNoTimer", TYPE_LONG, PLAIN, "Lost for Want of a Timer"), \
    FIELD("lostDisk", TYPE_LONG, PLAIN, "Lost to the Disk"), \
    FIELD("lostMemory", TYPE_LONG, PLAIN, "Lost for Want of Memory")

static const TypeRow types[] = {
    {TYPE_BOOLEAN, .name = "boolean"},
    {TYPE_FLOAT, .name = "float"},
    {TYPE_SHORT, .name = "short"},
    {TYPE_INT, .name = "int"},
    {TYPE_LONG, .name = "long"},
    {TYPE_STRING, .name = "java.lang.String"},

    {TYPE_SYMBOL, SIMPLE_VALUE, "jdk.types.Symbol", .fields = {PART("string", TYPE_STRING, PLAIN)}},
    {TYPE_FRAME_TYPE, SIMPLE_VALUE, "jdk.types.FrameType", .fields = {PART("description", TYPE_STRING, PLAIN)}},
    {TYPE_THREAD_STATE, SIMPLE_VALUE, "jdk.types.ThreadState", .fields = {PART("name", TYPE_STRING, PLAIN)}},
    {TYPE_PACKAGE, VALUE, "jdk.types.Package", .fields = {PART("name", TYPE_SYMBOL, POOLED)}},
    {TYPE_CLASS_LOADER, VALUE, "jdk.types.ClassLoader", .fields = {
        PART("type", TYPE_CLASS, POOLED), PART("name", TYPE_SYMBOL, POOLED)}},
    {TYPE_CLASS, VALUE, "java.lang.Class", .fields = {
        PART("classLoader", TYPE_CLASS_LOADER, POOLED), PART("name", TYPE_SYMBOL, POOLED),
        PART("package", TYPE_PACKAGE, POOLED), PART("modifiers", TYPE_INT, PLAIN)}},
    {TYPE_METHOD, VALUE, "jdk.types.Method", .fields = {
        PART("type", TYPE_CLASS, POOLED), PART("name", TYPE_SYMBOL, POOLED), PART("descriptor", TYPE_SYMBOL, POOLED),
        PART("modifiers", TYPE_INT, PLAIN), PART("hidden", TYPE_BOOLEAN, PLAIN)}},
    {TYPE_STACK_FRAME, VALUE, "jdk.types.StackFrame", .fields = {
        PART("method", TYPE_METHOD, POOLED), PART("lineNumber", TYPE_INT, PLAIN),
        PART("bytecodeIndex", TYPE_INT, PLAIN), PART("type", TYPE_FRAME_TYPE, POOLED)}},
    {TYPE_STACK_TRACE, VALUE, "jdk.types.StackTrace", .fields = {
        PART("truncated", TYPE_BOOLEAN, PLAIN), PART("frames", TYPE_STACK_FRAME, ARRAY)}},
    {TYPE_THREAD, VALUE, "java.lang.Thread", .fields = {
        PART("osName", TYPE_STRING, PLAIN), PART("osThreadId", TYPE_LONG, PLAIN),
        PART("javaName", TYPE_STRING, PLAIN), PART("javaThreadId", TYPE_LONG, PLAIN),
        PART("virtual", TYPE_BOOLEAN, PLAIN)}},

    {TYPE_LABEL, ANNOTATION, "jdk.jfr.Label", .fields = {PART("value", TYPE_STRING, PLAIN)}},
    {TYPE_CATEGORY, ANNOTATION, "jdk.jfr.Category", .fields = {PART("value", TYPE_STRING, ARRAY)}},
    {TYPE_CONTENT_TYPE, ANNOTATION, .name = "jdk.jfr.ContentType"},
    {TYPE_TIMESTAMP, ANNOTATION, "jdk.jfr.Timestamp", .fields = {PART("value", TYPE_STRING, PLAIN)}},
    {TYPE_TIMESPAN, ANNOTATION, "jdk.jfr.Timespan", .fields = {PART("value", TYPE_STRING, PLAIN)}},
    {TYPE_PERCENTAGE, ANNOTATION, .name = "jdk.jfr.Percentage"},
    {TYPE_DATA_AMOUNT, ANNOTATION, "jdk.jfr.DataAmount", .fields = {PART("value", TYPE_STRING, PLAIN)}},
    {TYPE_MEMORY_ADDRESS, ANNOTATION, .name = "jdk.jfr.MemoryAddress"},

    {TYPE_EXECUTION_SAMPLE, EVENT, "jdk.ExecutionSample", "Method Profiling Sample", "Java Virtual Machine", {SAMPLE}},
    {TYPE_WALL_SAMPLE, EVENT, "profiler.WallClockSample", "Wall Clock Sample", "Java Virtual Machine", {
        SAMPLE, FIELD("samples", TYPE_INT, PLAIN, "Samples"),
        {"timeSpan", TYPE_LONG, PLAIN, "Time to the Last", TYPE_TIMESPAN, "TICKS"}}},
    {TYPE_ALLOCATION_SAMPLE, EVENT, "jdk.ObjectAllocationSample", "Object Allocation Sample", "Java Application", {
        START_TIME, THREAD_AND_STACK, FIELD("objectClass", TYPE_CLASS, POOLED, "Object Class"),
        BYTES("weight", "Sample Weight")}},
    {TYPE_LIVE_OBJECT, EVENT, "profiler.LiveObject", "Live Object", "Java Application", {LIVE_OBJECT}},
    {TYPE_REFERENCE, VALUE, "jdk.types.Reference", .fields = {NUMBER("skip")}},
    {TYPE_GC_ROOT, VALUE, "jdk.types.OldObjectGcRoot", .fields = {PART("description", TYPE_STRING, PLAIN)}},
    {TYPE_OLD_OBJECT, VALUE, "jdk.types.OldObject", .fields = {
        ADDRESS("Memory Address"), PART("type", TYPE_CLASS, POOLED), PART("description", TYPE_STRING, PLAIN),
        PART("referrer", TYPE_REFERENCE, POOLED)}},
    {TYPE_OLD_OBJECT_SAMPLE, EVENT, "jdk.OldObjectSample", "Old Object Sample", "Java Virtual Machine", {
        START_TIME, DURATION, THREAD_AND_STACK, ALLOCATION_TIME, BYTES("objectSize", "Bytes That It Stands For"),
        {"objectAge", TYPE_LONG, PLAIN, "Object Age", TYPE_TIMESPAN, "TICKS"},
        BYTES("lastKnownHeapUsage", "Last Known Heap Usage"), FIELD("object", TYPE_OLD_OBJECT, PLAIN, "Object"),
        FIELD("arrayElements", TYPE_INT, PLAIN, "Array Elements"), FIELD("root", TYPE_GC_ROOT, POOLED, "GC Root")}},
    {TYPE_SURVIVOR, EVENT, "jplumb.Survivor", "Live Object of an Earlier Census", "jplumb", {LIVE_OBJECT}},
    {TYPE_CENSUS, EVENT, "jplumb.Census", "End of a Census", "jplumb", {
        START_TIME, NUMBER("objects"), BYTES("heapUsed", "Heap in Use")}},
    {TYPE_ROOT_PATH, EVENT, "jplumb.RootPath", "What Holds Sampled Objects", "jplumb", {
        START_TIME, STACK, FIELD("objectClass", TYPE_CLASS, POOLED, "Object Class"),
        BYTES("size", "Bytes That They Stand For"), FIELD("root", TYPE_STRING, PLAIN, "GC Root"),
        FIELD("references", TYPE_STRING, PLAIN, "References from the Root")}},
    {TYPE_ROOT_SEARCH, EVENT, "jplumb.RootSearch", "Search for GC Roots", "jplumb", {
        START_TIME, NANOSECONDS("pause", "Pause"), NANOSECONDS("budget", "Budget"),
        FIELD("finished", TYPE_BOOLEAN, PLAIN, "Finished"), FIELD("objects", TYPE_LONG, PLAIN, "Objects Visited")}},
    {TYPE_MALLOC, EVENT, "profiler.Malloc", "Native Allocation Sample", "Java Virtual Machine", {
        START_TIME, THREAD_AND_STACK, ADDRESS("Address"), BYTES("size", "Bytes That It Stands For")}},
    {TYPE_FREE, EVENT, "profiler.Free", "Sampled Block Freed", "Java Virtual Machine", {
        START_TIME, THREAD_AND_STACK, ADDRESS("Address")}},
    {TYPE_HELD_MEMORY, EVENT, "jplumb.HeldMemory", "Native Memory Still Held", "jplumb", {
        START_TIME, THREAD_AND_STACK, BYTES("size", "Bytes That They Stand For"),
        FIELD("blocks", TYPE_INT, PLAIN, "Sampled Blocks"), ALLOCATION_TIME}},
    {TYPE_NATIVE_CENSUS, EVENT, "jplumb.NativeCensus", "End of a Census of Native Memory", "jplumb", {
        START_TIME, NUMBER("events")}},
    {TYPE_UNSEEN_LIBRARY, EVENT, "jplumb.UnseenLibrary", "Library Whose Calls Are Unseen", "jplumb", {
        START_TIME, FIELD("library", TYPE_STRING, PLAIN, "Library"), FIELD("reason", TYPE_STRING, PLAIN, "Reason")}},
    {TYPE_NATIVE_LOCK, EVENT, "profiler.NativeLock", "Native Lock Sample", "Java Virtual Machine", {
        START_TIME, DURATION, THREAD_AND_STACK, ADDRESS("Lock Address")}},
    {TYPE_MEMORY_LEDGER, EVENT, "jplumb.MemoryLedger", "Resident Memory by Its Use", "jplumb", {
        START_TIME, BYTES("resident", "Resident Set Size"), BYTES("heap", "Java Heap"), BYTES("metaspace", "Metaspace"),
        BYTES("code", "Code Cache"), BYTES("stacks", "Thread Stacks"), BYTES("sampledNative", "Sampled Native Memory"),
        BYTES("allocatorFree", "Held Free by the Allocator"), BYTES("files", "Files"), BYTES("profiler", "jplumb"),
        FIELD("tracksNative", TYPE_BOOLEAN, PLAIN, "Native Memory Is Tracked")}},
    {TYPE_MONITOR_ENTER, EVENT, "jdk.JavaMonitorEnter", "Java Monitor Blocked", "Java Application", {
        START_TIME, DURATION, THREAD_AND_STACK, FIELD("monitorClass", TYPE_CLASS, POOLED, "Monitor Class"),
        FIELD("previousOwner", TYPE_THREAD, POOLED, "Previous Monitor Owner"), ADDRESS("Monitor Address")}},
    {TYPE_THREAD_PARK, EVENT, "jdk.ThreadPark", "Java Thread Park", "Java Application", {
        START_TIME, DURATION, THREAD_AND_STACK, FIELD("parkedClass", TYPE_CLASS, POOLED, "Class Parked On"),
        NANOSECONDS("timeout", "Park Timeout"),
        {"until", TYPE_LONG, PLAIN, "Park Until", TYPE_TIMESTAMP, "MILLISECONDS_SINCE_EPOCH"},
        ADDRESS("Address of Object Parked")}},
    {TYPE_LOCK_HOLD, EVENT, "jplumb.LockHold", "Lock Held Against a Waiter", "jplumb", {
        START_TIME, DURATION, FIELD("holder", TYPE_THREAD, POOLED, "Holder"),
        NANOSECONDS("weight", "Waiting That It Stands For"), FIELD("open", TYPE_BOOLEAN, PLAIN, "Still Waiting")}},
    {TYPE_HOLDER_SAMPLE, EVENT, "jplumb.HolderSample", "Holder of a Contended Lock", "jplumb", {
        START_TIME, THREAD_AND_STACK, NANOSECONDS("weight", "Waiting That It Stands For")}},
    {TYPE_DEADLOCK, EVENT, "jplumb.Deadlock", "Deadlocked Thread", "jplumb", {
        START_TIME, THREAD_AND_STACK, FIELD("lockClass", TYPE_CLASS, POOLED, "Lock Class"),
        FIELD("holder", TYPE_THREAD, POOLED, "Holder"), NANOSECONDS("waited", "Time Seen Waiting"),
        FIELD("cycle", TYPE_LONG, PLAIN, "Cycle")}},
    {TYPE_EXCEPTION_THROW, EVENT, "jdk.JavaExceptionThrow", "Java Exception", "Java Application", {
        START_TIME, DURATION, THREAD_AND_STACK, FIELD("message", TYPE_STRING, PLAIN, "Message"),
        FIELD("thrownClass", TYPE_CLASS, POOLED, "Class")}},
    {TYPE_SKIPPED_EXCEPTIONS, EVENT, "jplumb.SkippedExceptions", "Exceptions That a Sample Stands For", "jplumb", {
        START_TIME, THREAD_AND_STACK, FIELD("thrownClass", TYPE_CLASS, POOLED, "Class"),
        FIELD("weight", TYPE_LONG, PLAIN, "Exceptions Besides the Sampled One")}},
    {TYPE_METHOD_TRACE, EVENT, "jdk.MethodTrace", "Method Trace", "Java Virtual Machine", {
        START_TIME, DURATION, THREAD_AND_STACK, FIELD("method", TYPE_METHOD, POOLED, "Method")}},
    {TYPE_SPAN, EVENT, "jplumb.Span", "Span", "jplumb", {
        SPAN_PART, {"stayed", TYPE_LONG, PLAIN, "Time on This Thread", TYPE_TIMESPAN, "TICKS"},
        FIELD("name", TYPE_STRING, PLAIN, "Name"), FIELD("traceId", TYPE_STRING, PLAIN, "Trace Id"),
        FIELD("labels", TYPE_STRING, PLAIN, "Labels"), FIELD("queries", TYPE_INT, PLAIN, "JDBC Statements Executed")}},
    {TYPE_SPAN_VISIT, EVENT, "jplumb.SpanVisit", "Span on Another Thread", "jplumb", {
        SPAN_PART, FIELD("task", TYPE_BOOLEAN, PLAIN, "Came from an Executor")}},
    {TYPE_ASYNC_CALL, EVENT, "jplumb.AsyncCall", "Call That No Thread Waits For", "jplumb", {
        START_TIME, THREAD_AND_STACK}},
    {TYPE_PAUSE, EVENT, "jplumb.Pause", "Pause of the JVM", "jplumb", {
        START_TIME, DURATION, TICK_SPAN("timeToReach", "Time to Reach the Safepoint"),
        FIELD("operation", TYPE_STRING, PLAIN, "Operation"), FIELD("collector", TYPE_STRING, PLAIN, "Collector"),
        FIELD("cause", TYPE_STRING, PLAIN, "Cause"), FIELD("safepoints", TYPE_INT, PLAIN, "Safepoints"),
        FIELD("estimated", TYPE_BOOLEAN, PLAIN, "Estimated")}},
    {TYPE_SAFEPOINT_BEGIN, EVENT, "jdk.SafepointBegin", "Safepoint Begin", "Java Virtual Machine", {
        TIMED_ON_THREAD, SAFEPOINT_ID, FIELD("totalThreadCount", TYPE_INT, PLAIN, "Total Threads"),
        FIELD("jniCriticalThreadCount", TYPE_INT, PLAIN, "JNI Critical Threads")}},
    {TYPE_VM_OPERATION, EVENT, "jdk.ExecuteVMOperation", "VM Operation", "Java Virtual Machine", {
        TIMED_ON_THREAD, FIELD("operation", TYPE_STRING, PLAIN, "Operation"),
        FIELD("safepoint", TYPE_BOOLEAN, PLAIN, "At Safepoint"), FIELD("blocking", TYPE_BOOLEAN, PLAIN, "Caller Blocked"),
        FIELD("caller", TYPE_THREAD, POOLED, "Caller"), SAFEPOINT_ID}},
    {TYPE_GC_PAUSE, EVENT, "jdk.GCPhasePause", "GC Phase Pause", "Java Virtual Machine", {
        TIMED_ON_THREAD, GC_ID, FIELD("name", TYPE_STRING, PLAIN, "Name")}},
    {TYPE_GARBAGE_COLLECTION, EVENT, "jdk.GarbageCollection", "Garbage Collection", "Java Virtual Machine", {
        TIMED_ON_THREAD, GC_ID, FIELD("name", TYPE_STRING, PLAIN, "Name"), FIELD("cause", TYPE_STRING, PLAIN, "Cause"),
        TICK_SPAN("sumOfPauses", "Sum of Pauses"), TICK_SPAN("longestPause", "Longest Pause")}},
    {TYPE_HEAP_USAGE, EVENT, "jdk.GCHeapMemoryUsage", "GC Heap Memory Usage", "Java Virtual Machine", {
        START_TIME, BYTES("used", "Heap Used"), BYTES("committed", "Heap Committed"), BYTES("max", "Heap Max")}},
    {TYPE_RESIDENT_SET, EVENT, "jdk.ResidentSetSize", "Resident Set Size", "Java Virtual Machine", {
        START_TIME, BYTES("size", "Resident Set Size"), BYTES("peak", "Resident Set Size Peak Value")}},
    {TYPE_CPU_THROTTLING, EVENT, "jdk.ContainerCPUThrottling", "CPU Throttling", "Operating System", {
        START_TIME, FIELD("cpuElapsedSlices", TYPE_LONG, PLAIN, "CPU Elapsed Slices"),
        FIELD("cpuThrottledSlices", TYPE_LONG, PLAIN, "CPU Throttled Slices"),
        NANOSECONDS("cpuThrottledTime", "CPU Throttled Time")}},
    {TYPE_ACTIVE_SETTING, EVENT, "jdk.ActiveSetting", "Recording Setting", "Flight Recorder", {
        START_TIME, FIELD("id", TYPE_LONG, PLAIN, "Event Id"), FIELD("name", TYPE_STRING, PLAIN, "Setting Name"),
        FIELD("value", TYPE_STRING, PLAIN, "Setting Value")}},
    {TYPE_JVM_INFORMATION, EVENT, "jdk.JVMInformation", "JVM Information", "Java Virtual Machine", {
        START_TIME, FIELD("jvmName", TYPE_STRING, PLAIN, "JVM Name"),
        FIELD("jvmVersion", TYPE_STRING, PLAIN, "JVM Version"),
        FIELD("jvmArguments", TYPE_STRING, PLAIN, "JVM Command Line Arguments"),
        FIELD("jvmFlags", TYPE_STRING, PLAIN, "JVM Settings File Arguments"),
        FIELD("javaArguments", TYPE_STRING, PLAIN, "Java Application Arguments"),
        {"jvmStartTime", TYPE_LONG, PLAIN, "JVM Start Time", TYPE_TIMESTAMP, "MILLISECONDS_SINCE_EPOCH"},
        FIELD("pid", TYPE_LONG, PLAIN, "Process Identifier")}},
    {TYPE_CPU_LOAD, EVENT, "jdk.CPULoad", "CPU Load", "Operating System", {
        START_TIME, SHARE("jvmUser", "JVM User"), SHARE("jvmSystem", "JVM System"),
        SHARE("machineTotal", "Machine Total")}},
    {TYPE_LEDGER, EVENT, "jplumb.Ledger", "CPU Ledger", "jplumb", {
        START_TIME, DURATION, NANOSECONDS("interval", "Sampling Interval"),
        FIELD("newThreads", TYPE_LONG, PLAIN, "Threads First Seen"),
        NANOSECONDS("cpuTime", "Process CPU Time"), SAMPLE_COUNTS}},
    {TYPE_THREAD_LEDGER, EVENT, "jplumb.ThreadLedger", "Thread CPU Ledger", "jplumb", {
        START_TIME, FIELD("thread", TYPE_THREAD, POOLED, "Thread"),
        NANOSECONDS("cpuTime", "Thread CPU Time"), SAMPLE_COUNTS}},
    {TYPE_KIND_LEDGER, EVENT, "jplumb.KindLedger", "Ledger of Another Kind", "jplumb", {
        START_TIME, DURATION, FIELD("kind", TYPE_STRING, PLAIN, "Kind"),
        FIELD("offered", TYPE_LONG, PLAIN, "Events Offered"), FIELD("thinned", TYPE_LONG, PLAIN, "Events Thinned Out"),
        SAMPLE_COUNTS}},

    {TYPE_CODE_POSITION, EVENT, "jplumb.CodePosition", "Position of the Next Sample", "jplumb", {
        START_TIME, NUMBER("compileId"), NUMBER("offset"), PART("inCall", TYPE_BOOLEAN, PLAIN), NUMBER("basis")}},
    {TYPE_COMPILED_CODE, EVENT, "jplumb.CompiledCode", "Compiled Code", "jplumb", {
        START_TIME, NUMBER("compileId"), NUMBER("methodId"), NUMBER("level"), NUMBER("basis"), NUMBER("osrEntry"),
        PACKED("code"), PACKED("scopes"), PACKED("records"), PACKED("nullChecks"), PACKED("calls"),
        PART("processor", TYPE_STRING, PLAIN)}},
    {TYPE_BYTECODE, EVENT, "jplumb.Bytecode", "Bytecode", "jplumb", {
        START_TIME, NUMBER("methodId"), PART("method", TYPE_METHOD, POOLED), PART("intrinsic", TYPE_BOOLEAN, PLAIN),
        PACKED("code"), PACKED("lines"), PACKED("calls")}},
};
/* clang-format on */

/* Metadata is a tree of elements. Each gives its name, its attributes and the number of its children. */
typedef struct {
    Interner strings;
    Buffer elements;
} MetadataTree;

/* An attribute with no value is left out. */
typedef struct {
    const char *key, *value;
} ElementAttribute;

typedef struct {
    char digits[12];
} Decimal;

static Decimal decimal(unsigned number) {
    Decimal text;
    snprintf(text.digits, sizeof text.digits, "%u", number);
    return text;
}

static void put_string(MetadataTree *tree, const char *string) {
    uint32_t number = interner_add_text(&tree->strings, text_of(string));
    tree->elements.failed |= number == 0;
    wire_number(&tree->elements, number - 1);
}

static void put_element(MetadataTree *tree, const char *name, size_t children,
                        const ElementAttribute attributes[4]) {
    size_t count = 0;
    for (size_t i = 0; i < 4; i++) {
        count += attributes[i].value != NULL;
    }
    put_string(tree, name);
    wire_number(&tree->elements, count);
    for (size_t i = 0; i < 4; i++) {
        if (attributes[i].value) {
            put_string(tree, attributes[i].key);
            put_string(tree, attributes[i].value);
        }
    }
    wire_number(&tree->elements, children);
}

static void put_annotation(MetadataTree *tree, TypeId type, const char *value) {
    const char *key = type == TYPE_CATEGORY ? "value-0" : "value";
    put_element(tree, "annotation", 0, (ElementAttribute[4]){{"class", decimal(type).digits}, {key, value}});
}

static void put_field(MetadataTree *tree, const FieldRow *field) {
    put_element(tree, "field", (field->label != NULL) + (size_t)(field->unit_type != 0),
                (ElementAttribute[4]){{"name", field->name},
                                      {"class", decimal(field->type).digits},
                                      {"constantPool", field->storage == POOLED ? "true" : NULL},
                                      {"dimension", field->storage == ARRAY ? "1" : NULL}});
    if (field->label) {
        put_annotation(tree, TYPE_LABEL, field->label);
    }
    if (field->unit_type) {
        put_annotation(tree, field->unit_type, field->unit);
    }
}

static void put_type(MetadataTree *tree, const TypeRow *type) {
    static const char *const supers[] = {
        [ANNOTATION] = "java.lang.annotation.Annotation", [EVENT] = "jdk.jfr.Event"};
    size_t count = 0;
    while (count < COUNT_OF(type->fields) && type->fields[count].name) {
        count++;
    }
    bool is_unit = type->kind == ANNOTATION && type->id > TYPE_CONTENT_TYPE;
    put_element(tree, "class", count + (type->kind == EVENT ? 2 : is_unit),
                (ElementAttribute[4]){{"name", type->name},
                                      {"id", decimal(type->id).digits},
                                      {"superType", supers[type->kind]},
                                      {"simpleType", type->kind == SIMPLE_VALUE ? "true" : NULL}});
    for (size_t i = 0; i < count; i++) {
        put_field(tree, &type->fields[i]);
    }
    if (type->kind == EVENT) {
        put_annotation(tree, TYPE_LABEL, type->label);
        put_annotation(tree, TYPE_CATEGORY, type->category);
    } else if (is_unit) {
        put_annotation(tree, TYPE_CONTENT_TYPE, NULL);
    }
}

static bool is_jdk_pause(TypeId id) {
    return id == TYPE_SAFEPOINT_BEGIN || id == TYPE_VM_OPERATION || id == TYPE_GC_PAUSE ||
           id == TYPE_GARBAGE_COLLECTION;
}

/* Writes the table's first `rows` rows. The count of types is also the metadata's id, because readers assume
 * that metadata with equal ids is equal. */
static void write_types(Buffer *out, size_t rows, bool has_jdk_pauses) {
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        count += has_jdk_pauses || !is_jdk_pause(types[i].id);
    }
    MetadataTree tree = {0};
    put_element(&tree, "root", 2, (ElementAttribute[4]){{0}});
    put_element(&tree, "metadata", count, (ElementAttribute[4]){{0}});
    for (size_t i = 0; i < rows; i++) {
        if (has_jdk_pauses || !is_jdk_pause(types[i].id)) {
            put_type(&tree, &types[i]);
        }
    }
    put_element(&tree, "region", 0, (ElementAttribute[4]){{"locale", "en"}, {"gmtOffset", "0"}});

    size_t record = wire_begin_record(out, JFR_METADATA);
    wire_number(out, 0); /* its start */
    wire_number(out, 0); /* its duration */
    wire_number(out, count);
    wire_number(out, interner_count(&tree.strings));
    for (uint32_t i = 1; i <= interner_count(&tree.strings); i++) {
        wire_string(out, interner_get(&tree.strings, i));
    }
    buffer_append_text(out, buffer_text(&tree.elements));
    out->failed |= tree.elements.failed;
    wire_end_record(out, record);
    interner_free(&tree.strings);
    buffer_free(&tree.elements);
}

void schema_write_full(Buffer *out, bool is_beside_jdk) {
    write_types(out, COUNT_OF(types), !is_beside_jdk);
}

void schema_write_minimal(Buffer *out) {
    size_t count = 0;
    while (types[count].kind != ANNOTATION) {
        count++;
    }
    write_types(out, count, false);
}
