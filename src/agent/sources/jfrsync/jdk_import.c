#include "agent/sources/jfrsync/jdk_import.h"

#include <unistd.h>

#include "agent/sources/source.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "jfr/reader.h"
#include "os/clock.h"
#include "report/jfr_rewrite.h"

/* Far above our own keys, as a reader keeps a key's meaning from one chunk to the next. */
enum { FIRST_KEY = 1 << 30 };

const char *const private_events[PRIVATE_EVENTS] = {"jdk.InitialEnvironmentVariable",
                                                    "jdk.InitialSystemProperty",
                                                    "jdk.SystemProcess",
                                                    "jdk.JVMInformation",
                                                    "jdk.ProcessStart",
                                                    "jdk.JavaAgent",
                                                    "jdk.NativeAgent",
                                                    "jdk.StringFlag",
                                                    "jdk.InitialSecurityProperty",
                                                    "jdk.SecurityPropertyModification"};

typedef struct {
    ChunkImport base;
    int fd;
    SuppressedEvents suppressed;
} JdkImport;

SuppressedEvents jdk_suppressed_events(const Options *options, const KindSet *kinds,
                                       unsigned requested_private) {
    SuppressedEvents suppressed = {0};
    size_t count = 0;
    for (size_t i = 0; i < PRIVATE_EVENTS; i++) {
        if (!(requested_private >> i & 1)) {
            suppressed.names[count++] = private_events[i];
        }
    }
    FOR_EACH_SOURCE(source, index) {
        for (size_t i = 0; source_is_wanted(source, options, kinds) && i < COUNT_OF(source->replaces); i++) {
            if (source->replaces[i] && count < MOST_SUPPRESSED_EVENTS) {
                suppressed.names[count++] = source->replaces[i];
            }
        }
    }
    return suppressed;
}

void jdk_import_warn_of_loss(const char *reason) {
    log_message(LOG_WARN, "some events of the JDK's recorder are missing: %s", reason);
}

/* Another recording in the JVM can turn on what we have turned off. */
static bool is_kept(void *suppressed, const Chunk *chunk, EventRecord event) {
    const char *const *name = ((SuppressedEvents *)suppressed)->names;
    while (*name && !text_is(type_name(&chunk->types, event.type), *name)) {
        name++;
    }
    return !*name;
}

typedef struct {
    Store *store;
    uint64_t origin;
    Rewriter rewriter;
} ChunkCopier;

static bool copy_chunk(void *state, const Chunk *chunk, Error *error) {
    ChunkCopier *copy = state;
    Store *store = copy->store;
    if (chunk->header.start_ticks <= store->last_import_ticks) {
        return true; /* consecutive JDK recordings overlap, so they share a chunk */
    }
    store->last_import_ticks = chunk->header.start_ticks;
    ChunkHeader header;
    /* After a step of the time of day, the JDK's dates can fall before our tick 0, or after now. Ticks decide
     * what has expired, so they are kept between the two. */
    uint64_t start = chunk->header.start_time, now = clock_now() - store->created;
    copy->rewriter.origin = MIN(MAX(copy->origin, start - MIN(now, start)), start);
    copy->rewriter.to = copy->rewriter.origin + now;
    Flush flush = {.origin = copy->rewriter.origin, .begins_chunk = true, .is_foreign = true};
    bool copied = rewriter_write_records(&copy->rewriter, chunk, &header, &flush.records, error) &&
                  (!store->max_size || flush.records.size < store->max_size / 5 ||
                   fail(error, "they would take over a fifth of 'maxsize'"));
    flush.checkpoint = header.checkpoint;
    flush.start_ticks = header.start_ticks;
    flush.end_ticks = header.start_ticks + header.duration;
    copied = copied && store_append(store, &flush, false, error);
    buffer_free(&flush.records);
    return copied;
}

static void copy_file(ChunkImport *base, Store *store) {
    JdkImport *import = (JdkImport *)base;
    Error error;
    Warnings warnings = {0};
    ChunkCopier copy = {
        store,
        base->origin,
        {.filter = is_kept, .filter_state = &import->suppressed, .last_key = FIRST_KEY + store->imported_keys}};
    Stream stream = stream_of_descriptor("its file", &import->fd);
    bool copied = reader_recognizes(&stream)
                      ? reader_read(&stream, (ChunkVisitor){copy_chunk, &copy, &warnings}, &error)
                      : fail(&error, "it wrote no file");
    if (!stream_conclude(&stream, copied, &warnings, &error) || interner_count(&warnings)) {
        jdk_import_warn_of_loss(copied ? "its file is damaged" : error.text);
    }
    store->imported_keys = (copy.rewriter.last_key - FIRST_KEY) % (FIRST_KEY / 2);
    rewriter_free(&copy.rewriter);
    interner_free(&warnings);
    stream_free(&stream);
}

static void free_import(ChunkImport *base, const char *loss) {
    JdkImport *import = (JdkImport *)base;
    if (loss) {
        jdk_import_warn_of_loss(loss);
    }
    close(import->fd);
    memory_free(import, sizeof *import);
}

ChunkImport *jdk_import_create(int fd, SuppressedEvents suppressed) {
    JdkImport *import = memory_allocate(sizeof *import);
    if (!import) {
        close(fd);
        return NULL;
    }
    *import = (JdkImport){{.copy = copy_file, .free = free_import}, fd, suppressed};
    return &import->base;
}
