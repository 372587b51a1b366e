/* Any bytes, through one of the small parsers, which the first byte chooses. A parser that takes several
 * strings gets the parts between NULs. */
#include <ctype.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/hotspot/operation_log.h"
#include "agent/hotspot/version.h"
#include "agent/jvmti/main_class.h"
#include "agent/native/demangle.h"
#include "agent/threads/thread_filter.h"
#include "base/base64.h"
#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/unicode.h"
#include "cli/source_text.h"
#include "harness.h"
#include "jfr/extract.h"
#include "jfr/provenance.h"
#include "os/cgroup.h"
#include "os/file.h"
#include "os/guard.h"
#include "os/proc.h"
#include "profile/load.h"
#include "push/journal.h"
#include "push/protocol.h"

enum { MOST_STRINGS = 12 };

/* Each is a block of its own, so that a read past its end is caught. */
typedef struct {
    Text bytes;
    char *strings[MOST_STRINGS];
} Input;

/* For the parsers that take a path. proc_identity needs this name, and the journal follows no link. */
static struct {
    char folder[16], path[32];
    int fd;
} scratch = {.folder = "text-XXXXXX"};

static Options options;

#define SET_OPTION(field, value) snprintf(options.field, sizeof options.field, "%s", value)

static void store(Text bytes) {
    REQUIRE(file_write_at(scratch.fd, bytes.data, bytes.size, 0) && !ftruncate(scratch.fd, (off_t)bytes.size));
}

static bool are_equal(const Buffer *left, Text right) {
    return text_compare(buffer_text(left), right) == 0;
}

static void copy_name(void *names, Text name) {
    buffer_clear(names);
    buffer_append_text(names, name);
}

static void source_file(const Input *input) {
    SourceText source = {0};
    Buffer name = {0};
    source_text_decode(&source, input->bytes);
    for (uint32_t number = 1; number <= source_text_count(&source); number++) {
        Text line = source_text_line(&source, number);
        REQUIRE(!memchr(line.data, '\n', line.size) && !text_ends_with(line, " "));
    }
    for (Language language = LANGUAGE_JAVA; language <= LANGUAGE_SCALA; language++) {
        source_text_find_classes(&source, &(SourceFile){"a/b.c", .language = language}, copy_name, &name);
    }
    buffer_free(&name);
    source_text_free(&source);
}

static void encodings(const Input *input) {
    Buffer standard = {0}, modified = {0}, encoded = {0}, back = {0};
    unicode_append_standard(&standard, input->bytes);
    unicode_append_modified(&modified, input->bytes);
    unicode_append_standard(&back, buffer_text(&modified));
    REQUIRE(are_equal(&back, buffer_text(&standard)));

    buffer_clear(&back);
    Text cut = unicode_cut(buffer_text(&standard), standard.size / 2);
    unicode_append_standard(&back, cut);
    REQUIRE(are_equal(&back, cut));

    buffer_clear(&back);
    unicode_append_printable(&back, input->bytes);
    for (size_t i = 0; i < back.size; i++) {
        REQUIRE(!iscntrl(back.data[i]));
    }

    base64_decode(input->bytes, &back);
    buffer_clear(&back);
    base64_encode(input->bytes, &encoded);
    base64_decode(buffer_text(&encoded), &back);
    REQUIRE(are_equal(&back, input->bytes));
    buffer_free(&standard);
    buffer_free(&modified);
    buffer_free(&encoded);
    buffer_free(&back);
}

/* No string can hide a member, or pass for one. */
static void json_member(const Input *input) {
    Buffer text = {0};
    JsonWriter json = {.out = &text};
    uint64_t value;
    json_find_uint(input->bytes, "key", &value);
    json_begin_object(&json, NULL);
    json_text(&json, "before", input->bytes);
    json_uint(&json, "key", input->bytes.size);
    json_end_object(&json);
    REQUIRE(json_find_uint(buffer_text(&text), "key", &value) && value == input->bytes.size);
    buffer_free(&text);
}

static void times(const Input *input) {
    const uint64_t start = 1772373900 * SECOND;
    WindowScan scan = {&options, .whole = {start, start + 600 * SECOND}};
    Window window = {0};
    SET_OPTION(from, input->strings[0]);
    SET_OPTION(to, input->strings[1]);
    window_check(&options, &(Error){""});
    REQUIRE(!window_from_scan(&scan, &window, &(Error){""}) || window.range.start <= window.range.end);
}

/* The C library takes exponential time and memory for nested repeats and for back references. */
static bool is_costly_expression(const char *pattern) {
    size_t operators = 0;
    for (const char *at = pattern; *at; at++) {
        operators += strchr("*+?|\\^$", *at) != NULL;
        if (*at == '{' || (*at == '\\' && isdigit((uint8_t)at[1])) || operators > 5) {
            return true;
        }
    }
    return false;
}

static void frame_pattern(const Input *input) {
    const char *patterns = input->strings[0];
    Matcher matcher = {0};
    if (*patterns && !is_costly_expression(patterns) && matcher_init(&matcher, patterns, &(Error){""})) {
        matcher_matches(&matcher, text_of(input->strings[1]));
        REQUIRE(matcher_matches(&matcher, (Text){patterns, strcspn(patterns, "\n")}));
    }
    matcher_free(&matcher);
}

static void own_packages(const Input *input) {
    static Profile profile;
    Text stacks = text_of(input->strings[1]);
    Stream stream = stream_of_text(&stacks);
    SET_OPTION(mine, is_costly_expression(input->strings[0]) ? "" : input->strings[0]);
    if (profile_init(&profile, &options, (Detail){0}, &(Error){""}) &&
        profile_read(&profile, &stream, &(Error){""})) {
        profile_finish(&profile);
    }
    profile_free(&profile);
    stream_free(&stream);
}

/* It only parses: nothing is sent. A line break in a header would let its value add another. */
static void push_settings(const Input *input) {
    static const char *const variables[] = {
        "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_HEADERS",     "OTEL_RESOURCE_ATTRIBUTES",
        "OTEL_EXPORTER_OTLP_TIMEOUT",  "OTEL_EXPORTER_OTLP_COMPRESSION", "OTEL_EXPORTER_OTLP_PROTOCOL",
        "PYROSCOPE_BASIC_AUTH_USER",   "PYROSCOPE_AUTH_TOKEN",           "PYROSCOPE_TENANT_ID"};
    static char settings[COUNT_OF(variables)][PATH_MAX]; /* setenv would keep every value for ever */
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        snprintf(settings[i], PATH_MAX, "%s=%s", variables[i], input->strings[3 + i]);
        putenv(settings[i]);
    }
    SET_OPTION(url, input->strings[0]);
    SET_OPTION(labels, input->strings[1]);
    SET_OPTION(headers, *input->strings[2] ? scratch.path : "");
    store(text_of(input->strings[2]));
    Destination destination;
    Pairs headers = {.are_headers = true};
    if (destination_init(&destination, &options, &(Error){""})) {
        REQUIRE(pairs_get(&destination.labels, SERVICE_LABEL) && !strchr(destination.display_url, '?'));
        REQUIRE(destination_headers(&destination, &headers, &(Error){""}));
    }
    BUFFER_FOR_EACH(NamedValue, header, &headers.items) {
        REQUIRE(*header->name && !strpbrk(header->name, " \r\n") && !strpbrk(header->value, "\r\n"));
    }
    pairs_free(&headers);
    destination_free(&destination);
}

static void server_reply(const Input *input) {
    Text body = input->bytes;
    for (long status = 200; status <= 400; status += 200) {
        HttpReply reply = {status, .body = {(uint8_t *)body.data, body.size, body.size, false}};
        Text message = otlp_protocol.parse_reply(&reply, &(bool){false});
        REQUIRE(!message.size || (message.data >= body.data && message.size <= body.size &&
                                  message.data + message.size <= body.data + body.size));
    }
}

static void push_journal(const Input *input) {
    Journal journal;
    uint64_t entry[2];
    store(input->bytes);
    REQUIRE(journal_open(&journal, scratch.path, &(Error){""}));
    REQUIRE(journal.size == input->bytes.size - input->bytes.size % sizeof entry);
    for (size_t at = 0; at < journal.size; at += sizeof entry) {
        memcpy(entry, input->bytes.data + at, sizeof entry);
        REQUIRE(journal_get(&journal, entry[0]) >= entry[1]);
    }
    journal_close(&journal);
}

static void recording_on_disk(const Input *input) {
    size_t size = input->bytes.size;
    FILE *out = fdopen(memfd_create("excerpt", 0), "w");
    store(input->bytes);
    provenance_of(scratch.fd);
    ChunkFile file = {scratch.fd, size, .chunk = size % 2 ? size : 0, .pad = size};
    extract_since(&file, (Excerpt){.since = size % 3 * 50, .census = 1}, out);
    fclose(out);
}

/* The groups' root is a file, so no path in the input leads anywhere. */
static void kernel_files(const Input *input) {
    char root[sizeof scratch.path + 1];
    CpuQuota quota;
    ProcStatus status;
    snprintf(root, sizeof root, "%s/", scratch.path);
    cgroup_find_quota(root, input->strings[0], &quota);
    REQUIRE(quota.millicpus == UINT64_MAX);
    store(input->bytes);
    proc_identity(scratch.folder);
    proc_read_status(&status, scratch.path);
    REQUIRE(!*status.text || text_ends_with(text_of(status.text), "\n"));
    proc_status_field(status.text, "Uid");
}

static jint refuse_frame(JNIEnv *env, jint capacity) {
    (void)env, (void)capacity;
    return JNI_ERR;
}

static void clear_nothing(JNIEnv *env) {
    (void)env;
}

/* The command, the class path and the version. This JVM opens no jar. */
static void jvm_properties(const Input *input) {
    static const struct JNINativeInterface_ jni = {.PushLocalFrame = refuse_frame,
                                                   .ExceptionClear = clear_nothing};
    char name[64];
    main_class_find(&(JNIEnv){&jni}, NULL, input->strings[0], input->strings[1], name, sizeof name);
    REQUIRE(!strchr(name, ' ') || strchr(input->strings[1], ' ')); /* no argument gets in */
    version_has_renumbering_bug(&(VmLayout){.version = 17}, input->strings[2]);
}

static void check_operation(void *state, const VmOperation *operation) {
    (void)state;
    REQUIRE(operation->start && (!operation->end || operation->end > operation->start));
    REQUIRE(!strchr(operation->name, ' '));
}

static void vm_operations(const Input *input) {
    static struct {
        uint32_t length, index, count;
        void *first;
        struct {
            double seconds;
            void *thread, *pointer;
            char text[256];
        } records[MOST_STRINGS];
    } ring = {MOST_STRINGS, 0, MOST_STRINGS, .first = ring.records};
    static const Address end = (Address)(&ring + 1);
    guard_add_permanent((Address)&ring, &end);
    for (size_t i = 0; i < MOST_STRINGS; i++) {
        ring.records[i].seconds = (double)i + 1;
        snprintf(ring.records[i].text, sizeof ring.records[i].text, "%s", input->strings[i]);
    }
    operation_log_read(&(OperationLog){(Address)&ring, sizeof *ring.records, 0}, 0, check_operation, NULL);
}

static void thread_filter(const Input *input) {
    thread_filter_passes(input->strings[0], 7, input->strings[1]);
}

static void symbol(const Input *input) {
    Buffer plain = {0};
    demangle(input->strings[0], &plain);
    buffer_free(&plain);
}

static void remove_scratch(void) {
    unlink(scratch.path);
    rmdir(scratch.folder);
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    REQUIRE(mkdtemp(scratch.folder) && log_configure("", LOG_NONE, &(Error){""}));
    snprintf(scratch.path, sizeof scratch.path, "%s/stat", scratch.folder);
    scratch.fd = open(scratch.path, O_RDWR | O_CREAT, 0600);
    atexit(remove_scratch);
    options_init(&options);
    return 0;
}

/* The seeds in scripts/fuzz.sh name these by letter, from `a`. */
static void (*const parsers[])(const Input *input) = {
    source_file,  encodings,      json_member,   times,         frame_pattern,
    own_packages, push_settings,  server_reply,  push_journal,  recording_on_disk,
    kernel_files, jvm_properties, vm_operations, thread_filter, symbol};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size) {
        return 0;
    }
    Input input = {.bytes = {(const char *)data + 1, size - 1}};
    Text rest = input.bytes;
    for (size_t i = 0; i < MOST_STRINGS; i++) {
        input.strings[i] = strndup(rest.data, rest.size);
        rest = text_after(rest, MIN(strlen(input.strings[i]) + 1, rest.size));
    }
    *options.from = *options.to = *options.mine = '\0';
    parsers[(uint8_t)(*data - 'a') % COUNT_OF(parsers)](&input);
    for (size_t i = 0; i < MOST_STRINGS; i++) {
        free(input.strings[i]);
    }
    REQUIRE(memory_used() == 0);
    return 0;
}
