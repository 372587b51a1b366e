/* The metadata of format 0.9, from Oracle's JDK 7 and 8: for each producer its structs, events and pools. */
#include "base/quantity.h"
#include "jfr/types.h"

enum {
    DATA_BOOLEAN = 0,
    DATA_ARRAY = 13,
    DATA_STRUCT = 14,
    DATA_STRUCT_ARRAY = 15,
    POOL_THREAD = 7,
    POOL_STACK = 9
};

typedef struct {
    Types *types;
    Cursor in;
    Buffer structs;        /* Cursor: at each of this producer's structs */
    uint64_t first_struct; /* the id of the first of them */
} LegacyParser;

static Text next_text(Cursor *in) {
    return cursor_bytes(in, cursor_fixed(in, 2));
}

static void skip_texts(Cursor *in, uint64_t count) {
    for (; count > 0 && !in->failed; count--) {
        next_text(in);
    }
}

static Encoding encoding_of(uint64_t data_type) {
    static const Encoding encodings[] = {
        ENCODING_8,      ENCODING_8,        ENCODING_8,         ENCODING_16, ENCODING_16,
        ENCODING_32,     ENCODING_32,       ENCODING_64,        ENCODING_64, ENCODING_FLOAT,
        ENCODING_DOUBLE, ENCODING_OLD_UTF8, ENCODING_OLD_UTF16,
    };
    return data_type < COUNT_OF(encodings) ? encodings[data_type] : ENCODING_STRUCT;
}

/* The content type for ticks is left out: it is used for times and for durations alike. */
static MemberUnit unit_of(uint64_t content_type) {
    static const MemberUnit units[] = {
        [1] = UNIT_BYTES, UNIT_EPOCH_MILLISECONDS, UNIT_MILLISECONDS, UNIT_NANOSECONDS, [11] = UNIT_FRACTION};
    return content_type < COUNT_OF(units) ? units[content_type] : UNIT_NONE;
}

/* Adds a struct's fields to the type added last. */
static void read_fields(LegacyParser *parser, Cursor *in) {
    for (uint64_t left = cursor_fixed(in, 4); left > 0 && !in->failed && !parser->types->failed; left--) {
        Text name = next_text(in);
        skip_texts(in, 2);
        cursor_bytes(in, 1);
        uint64_t data_type = cursor_fixed(in, 1);
        uint64_t content_type = cursor_fixed(in, 4);
        uint64_t index = cursor_fixed(in, 4);
        cursor_bytes(in, 4);
        uint64_t element = data_type == DATA_ARRAY ? index : data_type;
        Encoding encoding = encoding_of(element);
        Member member = {
            .encoding = encoding,
            .unit = unit_of(content_type),
            .is_boolean = element == DATA_BOOLEAN,
            .is_unsigned = element % 2 == 0, /* each signed type is followed by its unsigned one */
            .width = (uint8_t)(encoding < ENCODING_64 ? 8 * encoding : 0),
            .array = data_type == DATA_ARRAY || data_type == DATA_STRUCT_ARRAY,
            .pooled = encoding != ENCODING_STRUCT && encoding <= ENCODING_64, /* if there is such a pool */
            .type_id = encoding == ENCODING_STRUCT ? parser->first_struct + index : LEGACY_POOL(content_type),
        };
        types_add_member(parser->types, name, member);
    }
}

static void add_struct_fields(LegacyParser *parser, uint64_t index) {
    if (index < BUFFER_COUNT(&parser->structs, Cursor)) {
        Cursor fields = BUFFER_ITEMS(&parser->structs, Cursor)[index];
        read_fields(parser, &fields);
    } else {
        cursor_fail(&parser->in);
    }
}

static void read_struct(LegacyParser *parser) {
    types_add(parser->types, parser->first_struct + BUFFER_COUNT(&parser->structs, Cursor), text_of("struct"));
    buffer_append(&parser->structs, &parser->in, sizeof parser->in);
    read_fields(parser, &parser->in);
}

/* An event that jplumb has no use for keeps its path as its name. */
static Text modern_name(Text path) {
    static const char *const names[][2] = {
        {"vm/prof/execution_sample", "jdk.ExecutionSample"},
        {"java/object_alloc_in_new_TLAB", "jdk.ObjectAllocationInNewTLAB"},
        {"java/object_alloc_outside_TLAB", "jdk.ObjectAllocationOutsideTLAB"},
        {"java/monitor_enter", "jdk.JavaMonitorEnter"},
        {"java/monitor_wait", "jdk.JavaMonitorWait"},
        {"java/thread_park", "jdk.ThreadPark"},
        {"java/thread_sleep", "jdk.ThreadSleep"},
        {"java/thread_start", "jdk.ThreadStart"},
        {"java/thread_end", "jdk.ThreadEnd"},
        {"java/file_read", "jdk.FileRead"},
        {"java/file_write", "jdk.FileWrite"},
        {"java/socket_read", "jdk.SocketRead"},
        {"java/socket_write", "jdk.SocketWrite"},
        {"java/exception_throw", "jdk.JavaExceptionThrow"},
        {"java/error_throw", "jdk.JavaErrorThrow"},
        {"os/processor/cpu_load", "jdk.CPULoad"},
        {"vm/compiler/compilation", "jdk.Compilation"},
        {"vm/gc/collector/garbage_collection", "jdk.GarbageCollection"},
        {"vm/gc/phases/pause", "jdk.GCPhasePause"},
        {"vm/gc/heap/summary", "jdk.GCHeapSummary"},
        {"vm/gc/configuration/gc", "jdk.GCConfiguration"},
        {"vm/gc/detailed/object_count", "jdk.ObjectCount"},
        {"vm/gc/detailed/concurrent_mode_failure", "jdk.ConcurrentModeFailure"},
        {"vm/runtime/execute_vm_operation", "jdk.ExecuteVMOperation"},
        {"vm/runtime/thread_dump", "jdk.ThreadDump"},
        {"vm/code_cache/stats", "jdk.CodeCacheStatistics"},
        {"java/statistics/throwables", "jdk.ExceptionStatistics"},
        {"java/statistics/threads", "jdk.JavaThreadStatistics"},
        {"java/statistics/class_loading", "jdk.ClassLoadingStatistics"},
        {"os/memory/physical_memory", "jdk.PhysicalMemory"},
        {"vm/info", "jdk.JVMInformation"},
        {"recordings/recording_setting", "jdk.ActiveSetting"},
        {"recordings/buffer_lost", "jdk.DataLoss"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_is(path, names[i][0])) {
            return text_of(names[i][1]);
        }
    }
    return path;
}

static void read_event(LegacyParser *parser) {
    static const struct {
        const char *name;
        Member member;
    } flagged[] = {
        {"startTime", {.encoding = ENCODING_64, .unit = UNIT_TICK_STAMP}},
        {"eventThread", {.encoding = ENCODING_32, .pooled = true, .type_id = LEGACY_POOL(POOL_THREAD)}},
        {"stackTrace", {.encoding = ENCODING_64, .pooled = true, .type_id = LEGACY_POOL(POOL_STACK)}},
    };
    uint64_t id = cursor_fixed(&parser->in, 4);
    uint32_t label = interner_add_text(&parser->types->names, next_text(&parser->in));
    next_text(&parser->in);
    Type *type = types_add(parser->types, id, modern_name(next_text(&parser->in)));
    if (type) {
        type->is_event = true;
        type->label = label;
    }
    types_add_member(parser->types, text_of("endTime"),
                     (Member){.encoding = ENCODING_64, .unit = UNIT_TICK_STAMP});
    for (size_t i = 0; i < COUNT_OF(flagged); i++) {
        if (cursor_fixed(&parser->in, 1)) {
            types_add_member(parser->types, text_of(flagged[i].name), flagged[i].member);
        }
    }
    cursor_bytes(&parser->in, 1);
    add_struct_fields(parser, cursor_fixed(&parser->in, 4));
    cursor_bytes(&parser->in, 4);
}

static void read_pool(LegacyParser *parser) {
    uint64_t id = LEGACY_POOL(cursor_fixed(&parser->in, 4));
    Type *type = types_add(parser->types, id, next_text(&parser->in));
    next_text(&parser->in);
    Encoding key_encoding = encoding_of(cursor_fixed(&parser->in, 1));
    if (type) {
        type->key_encoding = key_encoding;
        type->is_simple = true; /* if it turns out to have one member */
    }
    add_struct_fields(parser, cursor_fixed(&parser->in, 4));
}

static void read_list(LegacyParser *parser, void (*read_item)(LegacyParser *)) {
    for (uint64_t left = cursor_fixed(&parser->in, 4); left > 0 && !parser->in.failed && !parser->types->failed;
         left--) {
        read_item(parser);
    }
}

static void read_producer(LegacyParser *parser) {
    parser->first_struct += UINT64_C(2) << 32;
    buffer_clear(&parser->structs);
    cursor_bytes(&parser->in, 4);
    skip_texts(&parser->in, 3);
    skip_texts(&parser->in, cursor_fixed(&parser->in, 4));
    read_list(parser, read_struct);
    read_list(parser, read_event);
    read_list(parser, read_pool);
}

bool types_read_legacy(Types *types, Cursor body, ChunkHeader *header, Error *error) {
    LegacyParser parser = {.types = types, .in = body};
    read_list(&parser, read_producer);
    buffer_free(&parser.structs);
    header->start_time = cursor_fixed(&parser.in, 8) * MILLISECOND;
    header->duration = cursor_fixed(&parser.in, 8) * MILLISECOND - header->start_time;
    header->start_ticks = cursor_fixed(&parser.in, 8);
    header->ticks_per_second = cursor_fixed(&parser.in, 8);
    return (!parser.in.failed || fail(error, "its metadata is damaged")) && types_link(types, error);
}
