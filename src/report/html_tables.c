/* Packs numbers into the page, and writes the strings, threads, frames and stacks that they refer to. */
#include "base/min_max.h"
#include "base/path_order.h"
#include "profile/idleness.h"
#include "report/html_page.h"

Page page_begin(const Profile *profile, JsonWriter *json, Sink *out) {
    Page page = {profile, json, out, profile_time_range(profile), .states = {.profile = profile}};
    buffer_extend(&page.used_stacks, interner_count(&profile->stacks) + 1);
    buffer_extend(&page.used_threads, interner_count(&profile->threads) + 1);
    return page;
}

void page_begin_list(Page *page, const char *key) {
    json_newline(page->json, 0);
    json_begin_raw_string(page->json, key);
}

void page_end_list(Page *page) {
    json_end_raw_string(page->json);
}

/* Five bits in a character, low bits first; the upper half of the alphabet says that more follow. */
void page_pack(Page *page, uint64_t number) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    enum { MOST_CHARACTERS = 13 };
    Buffer *text = &page->out->text;
    if (buffer_reserve(text, MOST_CHARACTERS)) {
        uint8_t *end = text->data + text->size;
        for (; number >= 32; number >>= 5) {
            *end++ = (uint8_t)alphabet[32 + number % 32];
        }
        *end++ = (uint8_t)alphabet[number];
        text->size = (size_t)(end - text->data);
    }
    sink_spill(page->out);
}

void page_pack_signed(Page *page, int64_t number) {
    page_pack(page, number < 0 ? ~(uint64_t)number << 1 | 1 : (uint64_t)number << 1);
}

void page_pack_text(Page *page, Text text) {
    uint32_t shown = interner_add_text(&page->strings, text);
    page->out->text.failed |= !shown;
    page_pack(page, shown - 1);
}

void page_pack_string(Page *page, uint32_t string) {
    page_pack_text(page, profile_string(page->profile, string));
}

static void pack_used(Page *page, Buffer *used, uint32_t number) {
    if (number < used->size) {
        used->data[number] = true;
    }
    page_pack(page, number);
}

static bool is_used(const Buffer *used, uint32_t number) {
    return number < used->size && used->data[number];
}

void page_pack_stack(Page *page, uint32_t stack) {
    pack_used(page, &page->used_stacks, stack);
}

void page_pack_thread(Page *page, uint32_t thread) {
    pack_used(page, &page->used_threads, thread);
}

int64_t page_time(const Page *page, uint64_t time, uint64_t unit) {
    uint64_t start = page->range.start;
    return time >= start ? (int64_t)((time - start) / unit) : -(int64_t)((start - time - 1) / unit) - 1;
}

enum { IN_JVM = 1, IN_JAVA = 2 };

/* A byte for each site. The page counts the agent's threads among the JVM's own. */
static Buffer classify_sites(const Profile *profile) {
    Buffer classes = {0};
    buffer_extend(&classes, interner_count(&profile->sites) + 1);
    for (uint32_t number = 1; number < classes.size; number++) {
        const Site *site = profile_site(profile, number);
        bool is_in_jvm = stack_is_jvms_own(profile, (Numbers){&number, 1}) ||
                         text_starts_with(profile_string(profile, site->library), "libjplumb");
        classes.data[number] = site_is_java(site) ? IN_JAVA : is_in_jvm ? IN_JVM : 0;
    }
    return classes;
}

static unsigned flags_of(const Profile *profile, const uint8_t *classes, uint32_t number) {
    enum { IDLE = 1, OF_JVM = 2 };
    Numbers stack = numbers_in(&profile->stacks, number);
    unsigned seen = 0;
    for (size_t i = 0; i < stack.count && seen < IN_JAVA; i++) {
        seen |= classes[stack.items[i]];
    }
    return (idleness_known(profile, number) != IDLE_NOT ? IDLE : 0) | (seen == IN_JVM ? OF_JVM : 0);
}

/* Sorted, so that each stack shares most of its frames with the one before it. */
static void write_stacks(Page *page) {
    const Profile *profile = page->profile;
    enum { STACKS_AHEAD = 8 };
    Buffer order = {0}, classes = classify_sites(profile);
    uint64_t stacks = 0, frames = 0;
    uint32_t shared = 0;
    path_order_sort(&(PathOrder){&profile->stacks, .begins_at_end = true}, &order);
    page_begin_list(page, "stacks");
    for (size_t i = 0, count = BUFFER_COUNT(&order, SortedPath); !classes.failed && i < count; i++) {
        SortedPath path = BUFFER_ITEMS(&order, SortedPath)[i];
        text_prefetch(interner_get(&profile->stacks,
                                   BUFFER_ITEMS(&order, SortedPath)[MIN(i + STACKS_AHEAD, count - 1)].number));
        shared = MIN(shared, path.shared);
        if (!is_used(&page->used_stacks, path.number)) {
            continue;
        }
        Numbers stack = numbers_in(&profile->stacks, path.number);
        page_pack(page, path.number);
        page_pack(page, flags_of(profile, classes.data, path.number));
        page_pack(page, shared);
        page_pack(page, stack.count - shared);
        for (size_t left = stack.count - shared; left-- > 0;) {
            page_pack(page, stack.items[left] - 1);
        }
        stacks++;
        frames += stack.count;
        shared = UINT32_MAX;
    }
    page_end_list(page);
    json_uint(page->json, "stackCount", stacks);
    json_uint(page->json, "frameCount", frames);
    json_uint(page->json, "lastStack", interner_count(&profile->stacks));
    page->out->text.failed |= order.failed || classes.failed;
    buffer_free(&order);
    buffer_free(&classes);
}

/* As Model.siteOwner has it. */
static unsigned owner_of(const Profile *profile, const Site *site) {
    enum { OWN, LIBRARY, JDK, NATIVE, LABEL };
    static const char *const jdk[] = {"java.", "javax.", "jdk.", "sun.", "jplumb."};
    if (!site_is_java(site)) {
        return site->type == FRAME_TYPE_LABEL ? LABEL : NATIVE;
    }
    bool is_jdk = false;
    for (size_t i = 0; i < COUNT_OF(jdk); i++) {
        is_jdk |= site_begins_with(profile, site, jdk[i]);
    }
    return site_is_own_code(profile, site) ? OWN : is_jdk ? JDK : LIBRARY;
}

static void write_sites(Page *page) {
    page_begin_list(page, "sites");
    for (uint32_t number = 1; number <= interner_count(&page->profile->sites); number++) {
        const Site *site = profile_site(page->profile, number);
        page_pack_string(page, site->name);
        page_pack(page, site->line);
        page_pack(page, site->type);
        page_pack(page, site->doubt);
        page_pack(page, owner_of(page->profile, site));
    }
    page_end_list(page);
}

static void write_threads(Page *page) {
    page_begin_list(page, "threads");
    for (uint32_t number = 0; number <= interner_count(&page->profile->threads); number++) {
        page_pack_string(page,
                         is_used(&page->used_threads, number) ? profile_thread(page->profile, number).name : 0);
    }
    page_end_list(page);
}

static void write_contexts(Page *page) {
    page_begin_list(page, "contexts");
    for (uint32_t number = 1; number <= interner_count(&page->contexts); number++) {
        size_t count = interner_get(&page->contexts, number).size / sizeof(RequestTag);
        page_pack(page, count);
        for (size_t i = 0; i < count; i++) {
            page_pack(page, INTERNED_START(&page->contexts, RequestTag, number)[i].route);
            page_pack(page, INTERNED_START(&page->contexts, RequestTag, number)[i].example);
        }
    }
    page_end_list(page);
}

void page_write_tables(Page *page) {
    page->out->text.failed |=
        page->used_stacks.failed || page->used_threads.failed || page->requests.parts.failed;
    buffer_free(&page->requests.parts);
    thread_states_free(&page->states);
    write_contexts(page);
    write_threads(page);
    write_sites(page);
    json_newline(page->json, 0);
    json_string_array(page->json, "strings", &page->strings);
    interner_free(&page->strings);
    interner_free(&page->contexts);
    write_stacks(page);
    buffer_free(&page->used_stacks);
    buffer_free(&page->used_threads);
}
