#include "profile/load.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "jfr/reader.h"
#include "profile/folded.h"
#include "profile/loader.h"

struct Loading {
    Profile *profile;
    Warnings warnings; /* of the input, until no other thread may add to the profile's */

    /* These belong to `work` until it is finished. */
    Work work;
    Loader loader;
    Attributor attributor;
    Chunk *chunk, *previous;
};

static void add_chunk(void *state, size_t item) {
    (void)item;
    Loading *loading = state;
    if (!loading->previous) {
        loader_free(&loading->loader);
        loading->loader = loader_new(loading->profile);
    }
    loader_add_chunk(&loading->loader, loading->attributor);
}

/* Afterwards the profile is this thread's. */
static bool catch_up(Loading *loading, Error *error) {
    parallel_finish(&loading->work);
    chunk_release(loading->chunk);
    chunk_release(loading->previous);
    loading->chunk = loading->previous = NULL;
    for (uint32_t i = 1; i <= interner_count(&loading->warnings); i++) {
        Text text = interner_get(&loading->warnings, i);
        warn(&loading->profile->warnings, "%.*s", (int)text.size, text.data);
    }
    interner_free(&loading->warnings);
    return !loading->profile->failed || fail(error, "out of memory");
}

static bool is_large(const Chunk *chunk) {
    enum { PARTS_OF_MEMORY = 32, LARGEST_READ_AHEAD = 128 * MEGABYTE };
    return chunk && chunk->bytes.size > MIN(LARGEST_READ_AHEAD, memory_available() / PARTS_OF_MEMORY);
}

static bool take_chunk(void *state, const Chunk *chunk, Error *error) {
    Loading *loading = state;
    Attributor attributor = attributor_open(chunk, loading->profile->auditor, loading->profile->options->raw);
    if (!catch_up(loading, error)) {
        attributor_finish(&attributor);
        return false;
    }
    loading->attributor = attributor;
    loading->chunk = chunk_hold(chunk);
    loading->previous = chunk_hold(chunk->previous);
    loading->work = (Work){add_chunk, loading, .count = 1};
    parallel_start(&loading->work);
    /* Reading ahead would hold a third chunk. */
    bool reads_ahead = parallel_threads() > 1 && !is_large(chunk) && !is_large(chunk->previous);
    return reads_ahead || catch_up(loading, error);
}

Loading *loading_begin(Profile *profile) {
    Loading *loading = memory_allocate(sizeof *loading);
    if (loading) {
        loading->profile = profile;
        loading->loader = loader_new(profile);
    }
    return loading;
}

Warnings *loading_warnings(Loading *loading) {
    return &loading->warnings;
}

bool loading_read(void *state, Stream *stream, Error *error) {
    Loading *loading = state;
    bool read = reader_recognizes(stream)
                    ? reader_read(stream, (ChunkVisitor){take_chunk, loading, &loading->warnings}, error)
                    : catch_up(loading, error) && folded_read(loading->profile, stream, error);
    return stream_conclude(stream, read, &loading->warnings, error);
}

bool loading_end(Loading *loading, bool has_read, Error *error) {
    if (!loading) {
        return fail(error, "out of memory");
    }
    Profile *profile = loading->profile;
    catch_up(loading, &(Error){""});
    loader_free(&loading->loader);
    memory_free(loading, sizeof *loading);
    return has_read && (!profile->failed || fail(error, "out of memory"));
}

bool profile_read(Profile *profile, Stream *stream, Error *error) {
    Loading *loading = loading_begin(profile);
    return loading_end(loading, loading && loading_read(loading, stream, error), error);
}

bool profile_add_chunk(Profile *profile, const Chunk *chunk, const Settings *settings, Error *error) {
    Loader loader = loader_new(profile);
    loader.settings = *settings;
    loader_add_chunk(&loader, attributor_open(chunk, profile->auditor, profile->options->raw));
    loader_free(&loader);
    return !profile->failed || fail(error, "out of memory");
}
