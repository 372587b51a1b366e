/* What is encoded is decoded, whatever the stacks, and after any one of the writes that make the file. */
#include "base/min_max.h"
#include "unit.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "jfr/chunk_file.h"
#include "jfr/pools.h"
#include "jfr/reader.h"
#include "profile/load.h"
#include "report/jfr_rewrite.h"

enum { PAGE = 4096, METHODS = 300, DEEPEST = 40 };

/* How many samples there are, and a sum of their hashes. */
typedef struct {
    uint64_t count, hash;
} Digest;

static Digest written, being_written;
static bool checks_each_write, fails_writes;

static ssize_t read_text(void *source, void *bytes, size_t size, Error *error) {
    (void)error;
    Text *text = source;
    size_t piece = 1 + random_below(9000);
    size = MIN(MIN(size, text->size), piece);
    memcpy(bytes, text->data, size);
    *text = text_after(*text, size);
    return (ssize_t)size;
}

static uint64_t hash_frame(uint64_t hash, Text name, uint32_t line, uint32_t type) {
    return hash_word(hash_word(hash, hash_bytes(name.data, name.size)), line * 8 + type);
}

static Digest decode(Text bytes) {
    static Options options;
    Profile profile;
    Error error;
    Stream stream = {"file", read_text, &bytes, .offset = 0};
    assert_true(profile_init(&profile, &options, (Detail){.threads = true, .lines = true}, &error));
    assert_true(profile_read(&profile, &stream, &error));
    assert_int_equal(interner_count(&profile.warnings), 0);
    const Series *series = profile_series(&profile, series_key_of("jdk.ExecutionSample"));
    Digest digest = {series->sum.count, 0};
    for (uint32_t number = 1; number <= interner_count(&series->buckets); number++) {
        const Bucket *bucket = INTERNED(&series->buckets, Bucket, number);
        Numbers stack = numbers_in(&profile.stacks, bucket->stack);
        uint64_t hash = INTERNED(&profile.threads, ProfileThread, bucket->thread)->os_id;
        for (size_t i = 0; i < stack.count; i++) {
            const Site *site = profile_site(&profile, stack.items[i]);
            hash = hash_frame(hash, profile_string(&profile, site->name), site->line, site->type);
        }
        digest.hash += hash * series_weight(series, number).count;
    }
    profile_free(&profile);
    stream_free(&stream);
    return digest;
}

static Text map_file(int fd) {
    struct stat status;
    fstat(fd, &status);
    return (Text){mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0), (size_t)status.st_size};
}

static bool same(Digest left, Digest right) {
    return left.count == right.count && left.hash == right.hash;
}

static Cursor record_at(Text file, const ChunkHeader *header, uint64_t offset, uint64_t type) {
    assert_in_range(offset, JFR_HEADER_SIZE, header->size - 1);
    Cursor record = cursor_over((const uint8_t *)file.data + offset, header->size - offset);
    assert_in_range(cursor_varint(&record), 8, header->size - offset);
    assert_int_equal(cursor_varint(&record), type);
    return record;
}

/* Our reader goes through the records in order, but the JDK's starts where the header points. */
static void follow_headers(Text file) {
    for (ChunkHeader header; file.size > 0; file = text_after(file, header.size)) {
        assert_true(wire_load_header((const uint8_t *)file.data, &header));
        assert_in_range(header.size, JFR_HEADER_SIZE, file.size);
        record_at(file, &header, header.metadata, JFR_METADATA);
        for (uint64_t offset = header.checkpoint, link = 1; link; offset += link) {
            Cursor checkpoint = record_at(file, &header, offset, JFR_CHECKPOINT);
            cursor_varint(&checkpoint); /* its time */
            cursor_varint(&checkpoint); /* its duration */
            link = cursor_varint(&checkpoint);
        }
    }
}

/* Stands in for the C library's. A kill can come between any two pages. */
ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset) {
    if (fails_writes && !random_below(7)) {
        errno = EIO;
        return -1;
    }
    lseek(fd, offset, SEEK_SET);
    ssize_t count = write(fd, bytes, MIN(size, PAGE - (size_t)offset % PAGE));
    if (checks_each_write) {
        Text file = map_file(fd);
        follow_headers(file);
        Digest digest = decode(file);
        assert_true(same(digest, written) || same(digest, being_written));
        munmap((void *)file.data, file.size);
    }
    return count;
}

static void add_sample(Pools *pools, uint64_t ticks, Buffer *out) {
    PoolFrame frames[DEEPEST];
    ThreadName thread = {.os_name = text_of("thread"), .os_id = 1 + (random_number() >> 40)};
    size_t depth = 1 + random_below(random_below(2) ? DEEPEST : 2);
    uint64_t hash = thread.os_id;
    for (size_t i = 0; i < depth; i++) {
        char name[200];
        unsigned number = (unsigned)random_below(METHODS);
        snprintf(name, sizeof name, "Class.%sm%0*u", number % 2 ? "é😀" : "", (int)number / 2, number);
        MethodName method = {text_of("Class"), text_of(name + strlen("Class.")), text_of("()V"), 1, 1};
        frames[i] = (PoolFrame){pools_method(pools, &method), (uint32_t)random_below(3) * 30000, 0,
                                number % FRAME_TYPE_COUNT};
        hash = hash_frame(hash, text_of(name), frames[i].line, frames[i].type);
    }
    size_t record = wire_begin_record(out, TYPE_EXECUTION_SAMPLE);
    wire_number(out, ticks);
    wire_number(out, pools_thread(pools, &thread));
    wire_number(out, pools_stack(pools, frames, depth, false));
    wire_number(out, STATE_DEFAULT_KEY);
    wire_end_record(out, record);
    being_written = (Digest){being_written.count + 1, being_written.hash + hash};
}

/* A flush that fails is tried again, tried as the last one, or given up. */
static bool append(ChunkFile *file, Flush *flush) {
    while (!chunk_file_append(file, flush)) {
        assert_true(fails_writes);
        if (!random_below(8)) {
            return !flush->begins_chunk && chunk_file_append_last(file, flush);
        }
    }
    return true;
}

static int encode(int flushes, uint64_t most_samples) {
    ChunkFile file = {.fd = memfd_create("file", 0)};
    Pools pools = {0};
    written = being_written = (Digest){0};
    for (int i = 0, finished = true; i < flushes; i++) {
        Flush flush = {.origin = 1700000000 * SECOND,
                       .start_ticks = i * SECOND,
                       .end_ticks = (i + 1) * SECOND,
                       .begins_chunk = finished || !random_below(4)};
        if (flush.begins_chunk) {
            pools_begin_chunk(&pools);
        }
        for (uint64_t left = random_below(most_samples); left > 0; left--) {
            if (!random_below(50)) {
                pools_forget(&pools);
            }
            add_sample(&pools, flush.start_ticks + left, &flush.records);
        }
        flush.checkpoint = flush.records.size;
        pools_write_checkpoint(&pools, flush.end_ticks, &flush.records);
        bool appended = append(&file, &flush);
        written = being_written = appended ? being_written : written;
        buffer_free(&flush.records);
        if ((finished = !appended || !random_below(5))) {
            chunk_file_finish(&file);
        }
    }
    pools_free(&pools);
    return file.fd;
}

static bool append_bytes(void *target, Text bytes, Error *error) {
    (void)error;
    buffer_append_text(target, bytes);
    return true;
}

TEST(numbers_read_back) {
    Buffer out = {0};
    for (int step = 0; step < 20000; step++) {
        uint64_t number = random_number();
        buffer_clear(&out);
        wire_number(&out, number);
        Cursor in = cursor_over(out.data, out.size);
        assert_int_equal(cursor_varint(&in), number);
        assert_true(!in.failed && cursor_left(&in) == 0);
    }
    buffer_free(&out);
}

TEST(samples_read_back_also_when_rewritten) {
    for (int round = 0; round < 20; round++) {
        int fd = encode(12, 200);
        Text file = map_file(fd), unread = file;
        assert_true(written.count > 0 && same(decode(file), written));

        Buffer copy = {0};
        Rewriter rewriter = {&(Sink){append_bytes, &copy, .text = {0}}, .to = UINT64_MAX};
        Stream stream = {"file", read_text, &unread, .offset = 0};
        assert_true(reader_read(&stream, (ChunkVisitor){rewriter_add_chunk, &rewriter, NULL}, &(Error){""}));
        assert_true(same(decode(buffer_text(&copy)), written));
        stream_free(&stream);
        rewriter_free(&rewriter);
        buffer_free(&copy);
        munmap((void *)file.data, file.size);
        close(fd);
    }
}

TEST(a_short_key_goes_to_a_common_method_and_never_to_a_second) {
    Pools pools = {0};
    bool is_taken[SHORT_KEYS + 1] = {false};
    for (int round = 0; round < 2 * SHORT_KEYS; round++) {
        pools_begin_chunk(&pools);
        uint32_t method = pools_method(&pools, &(MethodName){text_of("A"), text_of("m"), text_of("()V"), 1, 1});
        assert_true(pools_method_key(&pools, method) > SHORT_KEYS);
        for (uint32_t line = 0; line < 300; line++) {
            pools_stack(&pools, &(PoolFrame){method, .line = line}, 1, false);
        }
        uint64_t key = pools_method_key(&pools, method);
        assert_int_equal(key <= SHORT_KEYS, round < SHORT_KEYS);
        if (key <= SHORT_KEYS) {
            assert_false(is_taken[key]);
            is_taken[key] = true;
        }
        pools_forget(&pools);
    }
    pools_free(&pools);
}

TEST(the_file_is_whole_after_every_write) {
    checks_each_write = true;
    for (int round = 0; round < 10; round++) {
        close(encode(8, 15));
    }
    checks_each_write = false;
}

TEST(the_file_is_whole_whichever_writes_fail) {
    checks_each_write = fails_writes = true;
    for (int round = 0; round < 40; round++) {
        close(encode(8, round % 2 ? 15 : 2));
    }
    checks_each_write = fails_writes = false;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_read_back),
        cmocka_unit_test(samples_read_back_also_when_rewritten),
        cmocka_unit_test(a_short_key_goes_to_a_common_method_and_never_to_a_second),
        cmocka_unit_test(the_file_is_whole_after_every_write),
        cmocka_unit_test(the_file_is_whole_whichever_writes_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
