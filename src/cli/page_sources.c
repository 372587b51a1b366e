#include "cli/page_sources.h"

#include "base/libc.h"
#include "base/log.h"
#include "base/min_max.h"
#include "cli/source_text.h"
#include "profile/ownership.h"

enum { CONTEXT = 3, BRIDGED_GAP = 6, MOST_TO_SIGNATURE = 30, MOST_LINES = 400, LONGEST_LINE = 300 };
enum { MOST_IN_PAGE = 2 * MEGABYTE, MOST_GATHERED = 64 * MEGABYTE };

typedef struct {
    uint64_t class; /* see class_key */
    uint32_t name, line;
    bool is_own;
    double share; /* summed over the series */
} SampledLine;

/* One method's object in the JSON. */
typedef struct {
    size_t offset, size;
    bool is_own;
    double share;
} Excerpt;

typedef struct {
    const Profile *profile;
    Buffer lines;  /* SampledLine, by class, name and line */
    Table classes; /* from a class's key to the position of its first line, plus one */
    Table words;   /* hashes of the classes' simple names, and of the last parts of their packages */
    bool has_default_package;

    const SourceFile *file;
    SourceText text;
    Buffer excerpts, json, scratch;
    size_t dropped;
    bool failed;
} SourceSearch;

static Text after_last(Text text, char separator) {
    const char *last = memrchr(text.data, separator, text.size);
    return text_after(text, last ? (size_t)(last - text.data) + 1 : 0);
}

static Text before_last(Text text, char separator) {
    size_t size = text.size - after_last(text, separator).size;
    return (Text){text.data, size - (size > 0)};
}

/* Inner classes and lambdas are in the file of the class before their first dollar sign. */
static Text outer_class(Text class) {
    Text simple = after_last(class, '.');
    const char *dollar = simple.size ? memchr(simple.data + 1, '$', simple.size - 1) : NULL;
    return (Text){class.data, dollar ? (size_t)(dollar - class.data) : class.size};
}

static uint64_t hash_of(Text text) {
    return hash_bytes(text.data, text.size);
}

static uint64_t class_key(Text class) {
    return hash_of(outer_class(class));
}

/* A full name, which --simple keeps, has the JVM's slashes. */
static Text class_of(const Profile *profile, const Site *site, Buffer *out) {
    Text class = before_last(profile_string(profile, site->full_name ? site->full_name : site->name), '.');
    buffer_clear(out);
    for (size_t i = 0; i < class.size; i++) {
        buffer_append_byte(out, class.data[i] == '/' ? '.' : (uint8_t) class.data[i]);
    }
    return buffer_text(out);
}

static void add_line(SourceSearch *search, const Site *site, double share) {
    Text class = class_of(search->profile, site, &search->scratch);
    /* Kotlin names these after the caller, but their lines are those of the function that it has inlined. */
    if (memmem(class.data, class.size, "$$inlined$", strlen("$$inlined$"))) {
        return;
    }
    SampledLine line = {class_key(class), site->name, site->line, site_is_own_code(search->profile, site),
                        .share = share};
    buffer_append(&search->lines, &line, sizeof line);
    search->has_default_package |= !before_last(class, '.').size;
    search->failed |= !table_put(&search->words, hash_of(after_last(outer_class(class), '.')), 1) ||
                      !table_put(&search->words, hash_of(after_last(before_last(class, '.'), '.')), 1);
}

static int by_class_name_and_line(const void *left, const void *right, void *unused) {
    (void)unused;
    const SampledLine *a = left, *b = right;
    return a->class != b->class ? (a->class < b->class ? -1 : 1)
           : a->name != b->name ? (a->name < b->name ? -1 : 1)
                                : (a->line > b->line) - (a->line < b->line);
}

/* Only what the filters have left counts, so they keep source out of the page too. */
static void find_lines(SourceSearch *search) {
    const Profile *profile = search->profile;
    uint32_t stack_count = interner_count(&profile->stacks), site_count = interner_count(&profile->sites);
    Buffer memory = {0};
    double *of_stack = buffer_extend(&memory, ((size_t)stack_count + site_count + 2) * sizeof(double));
    if (!of_stack) {
        search->failed = true;
        return;
    }
    double *of_site = of_stack + stack_count + 1;
    FOR_EACH_SERIES(series, profile) {
        for (uint32_t number = 1; series->sum.count && number <= interner_count(&series->buckets); number++) {
            of_stack[INTERNED(&series->buckets, Bucket, number)->stack] +=
                (double)series_weight(series, number).count / (double)series->sum.count;
        }
    }
    for (uint32_t number = 1; number <= stack_count; number++) {
        Numbers stack = numbers_in(&profile->stacks, number);
        for (size_t i = 0; i < stack.count; i++) {
            of_site[stack.items[i]] += of_stack[number];
        }
    }
    for (uint32_t number = 1; number <= site_count; number++) {
        const Site *site = profile_site(profile, number);
        if (of_site[number] > 0 && site->line && site_is_java(site)) {
            add_line(search, site, of_site[number]);
        }
    }
    buffer_sort(&search->lines, sizeof(SampledLine), by_class_name_and_line, NULL);
    for (size_t i = BUFFER_COUNT(&search->lines, SampledLine); i > 0; i--) {
        search->failed |=
            !table_put(&search->classes, BUFFER_ITEMS(&search->lines, SampledLine)[i - 1].class, i);
    }
    buffer_free(&memory);
}

/* A Java class is nearly always in a file of its name, or at least in its package's folder. That spares reading
 * most of the JDK. */
static bool wants_file(void *state, const SourceFile *file) {
    const SourceSearch *search = state;
    Text path = text_of(file->path);
    return file->language != LANGUAGE_JAVA || (search->has_default_package && !file->is_in_archive) ||
           table_get(&search->words, hash_of(before_last(after_last(path, '/'), '.'))) ||
           table_get(&search->words, hash_of(after_last(before_last(path, '/'), '/')));
}

static bool looks_like_signature(Text line, Text method) {
    const char *at = memmem(line.data, line.size, method.data, method.size);
    return at && at > line.data && at[-1] == ' ' &&
           text_starts_with(text_after(line, (size_t)(at - line.data) + method.size), "(");
}

/* From the method's signature if that is near. */
static uint32_t first_line_for(const SourceText *text, uint32_t sampled, Text method) {
    for (uint32_t line = sampled; line > 0 && line + MOST_TO_SIGNATURE >= sampled; line--) {
        if (looks_like_signature(source_text_line(text, line), method)) {
            return line;
        }
    }
    return sampled > CONTEXT ? sampled - CONTEXT : 1;
}

/* What follows an empty line is often the next method. */
static uint32_t last_line_for(const SourceText *text, uint32_t sampled) {
    uint32_t last = sampled;
    while (last < MIN(sampled + CONTEXT, source_text_count(text)) && source_text_line(text, last + 1).size) {
        last++;
    }
    return last;
}

static void write_line(Text line, JsonWriter *json) {
    size_t size = MIN(line.size, LONGEST_LINE);
    while (size && size < line.size && (line.data[size] & 0xc0) == 0x80) {
        size--;
    }
    Buffer cut = {0};
    buffer_append(&cut, line.data, size);
    buffer_append_text(&cut, text_of(size < line.size ? "…" : ""));
    json_text(json, NULL, buffer_text(&cut));
    buffer_free(&cut);
}

static void write_parts(const SourceText *text, const SampledLine *line, const SampledLine *end, Text method,
                        JsonWriter *json) {
    uint32_t count = source_text_count(text), written = 0, next = 1;
    json_begin_array(json, "parts");
    while (line < end && line->line <= count && written < MOST_LINES) {
        uint32_t first = MAX(first_line_for(text, line->line, method), next), last = line->line;
        for (; line < end && line->line <= MIN(last + 2 * CONTEXT + BRIDGED_GAP, count); line++) {
            last = line->line;
        }
        next = last_line_for(text, last) + 1;
        json_begin_object(json, NULL);
        json_uint(json, "first", first);
        json_begin_array(json, "lines");
        for (; first < next && written < MOST_LINES; first++, written++) {
            write_line(source_text_line(text, first), json);
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void add_excerpt(SourceSearch *search, const SampledLine *first, const SampledLine *end) {
    Excerpt excerpt = {search->json.size, .is_own = first->is_own};
    Text name = profile_string(search->profile, first->name);
    JsonWriter json = {.out = &search->json};
    if (search->json.size > MOST_GATHERED) {
        search->dropped++;
        return;
    }
    json_begin_object(&json, NULL);
    json_text(&json, "name", name);
    json_string(&json, "path", search->file->path);
    /* Kotlin and Scala number the lines of inlined code from the file's end on. */
    json_bool(&json, "differs",
              search->file->language == LANGUAGE_JAVA && end[-1].line > source_text_count(&search->text));
    write_parts(&search->text, first, end, after_last(name, '.'), &json);
    json_end_object(&json);
    excerpt.size = search->json.size - excerpt.offset;
    for (const SampledLine *line = first; line < end; line++) {
        excerpt.share += line->share;
    }
    buffer_append(&search->excerpts, &excerpt, sizeof excerpt);
}

static void take_class(void *state, Text class) {
    SourceSearch *search = state;
    uint64_t key = class_key(class), position = table_get(&search->classes, key);
    if (!position) {
        return;
    }
    table_remove(&search->classes, key);
    const SampledLine *lines = BUFFER_ITEMS(&search->lines, SampledLine),
                      *all_end = lines + BUFFER_COUNT(&search->lines, SampledLine);
    for (const SampledLine *first = lines + position - 1, *end = first; first < all_end && first->class == key;
         first = end) {
        while (end < all_end && end->class == key && end->name == first->name) {
            end++;
        }
        add_excerpt(search, first, end);
    }
}

static void take_file(void *state, const SourceFile *file) {
    SourceSearch *search = state;
    search->file = file;
    source_text_decode(&search->text, file->bytes);
    search->failed |= search->text.text.failed || search->text.starts.failed;
    source_text_find_classes(&search->text, file, take_class, search);
}

static int own_and_hottest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    const Excerpt *a = left, *b = right;
    return a->is_own != b->is_own ? b->is_own - a->is_own
           : a->share != b->share ? (a->share < b->share ? 1 : -1)
                                  : (a->offset > b->offset) - (a->offset < b->offset);
}

static void write_excerpts(SourceSearch *search, JsonWriter *json) {
    size_t count = search->json.failed ? 0 : BUFFER_COUNT(&search->excerpts, Excerpt), written = 0;
    buffer_sort(&search->excerpts, sizeof(Excerpt), own_and_hottest_first, NULL);
    json_newline(json, 0);
    json_begin_array(json, "sources");
    for (size_t size = 0; written < count; written++) {
        Excerpt excerpt = BUFFER_ITEMS(&search->excerpts, Excerpt)[written];
        if ((size += excerpt.size + strlen(",\n")) > MOST_IN_PAGE) {
            break;
        }
        buffer_append_text(json->out, text_of(written ? ",\n" : ""));
        buffer_append(json->out, search->json.data + excerpt.offset, excerpt.size);
    }
    json_end_array(json);
    if (written < count + search->dropped) {
        log_message(LOG_INFO,
                    "the report has the source of %zu methods, yours and the hottest first; %zu more did not "
                    "fit in 2 MB",
                    written, count + search->dropped - written);
    } else if (!written) {
        log_message(LOG_WARN, search->lines.size
                                  ? "--sources has the source of none of the sampled methods"
                                  : "the samples have no line numbers, so the report has no source");
    }
}

/* Copies the first line of the list, and moves past it. */
static bool take_root(const char **roots, char root[PATH_MAX]) {
    size_t length = strcspn(*roots, "\n");
    snprintf(root, PATH_MAX, "%.*s", (int)length, *roots);
    *roots += length + ((*roots)[length] == '\n');
    return length;
}

bool page_sources_check(const char *roots, Error *error) {
    for (char root[PATH_MAX]; take_root(&roots, root);) {
        if (!source_files_check(root, error)) {
            return fail(error, "option 'sources': %s", error->text);
        }
    }
    return true;
}

void page_sources_write(const Profile *profile, const char *roots, JsonWriter *json) {
    SourceSearch search = {.profile = profile};
    find_lines(&search);
    for (char root[PATH_MAX]; search.classes.count && take_root(&roots, root);) {
        source_files_read(root, (SourceVisitor){wants_file, take_file, &search});
    }
    write_excerpts(&search, json);
    json->out->failed |= search.failed || search.lines.failed || search.excerpts.failed || search.json.failed;
    buffer_free(&search.lines);
    table_free(&search.classes);
    table_free(&search.words);
    source_text_free(&search.text);
    buffer_free(&search.excerpts);
    buffer_free(&search.json);
    buffer_free(&search.scratch);
}
