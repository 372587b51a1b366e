/* Reads the paths from GC roots: ours, and those that come with the JDK's jdk.OldObjectSample. */
#include "profile/loader.h"
#include "profile/root_chain.h"

enum { MOST_JDK_LINKS = 256 };

static void add_search(Loader *loader, RootSearch search) {
    Buffer *searches = &loader->profile->memory.searches;
    if (loader_is_in_window(loader, search.time)) {
        buffer_append(searches, &search, sizeof search);
    }
    loader->profile->failed |= searches->failed;
}

static void add_path(Loader *loader, RootPath path) {
    Buffer *paths = &loader->profile->memory.paths;
    if (path.stack && loader_is_in_window(loader, path.time)) {
        buffer_append(paths, &path, sizeof path);
    }
    loader->profile->failed |= paths->failed;
}

void take_root_search(Loader *loader, const Binding *binding, const Row *event) {
    add_search(loader, (RootSearch){loader->settings.process, time_of(binding, event),
                                    row_named(event, "pause"), row_named(event, "budget"),
                                    row_named(event, "objects"), row_named(event, "finished")});
}

void take_root_path(Loader *loader, const Binding *binding, const Row *event) {
    Profile *profile = loader->profile;
    Buffer scratch = {0};
    ChainBuilder chain = {.profile = profile};
    StackEdits edits = {.leaf = constants_class(&loader->constants, event, row_find(event, "objectClass"))};
    RootPath path = {loader->settings.process, time_of(binding, event),
                     .bytes = loader_bytes_in(event, "size")};
    path.stack = constants_stack(&loader->constants, event, binding->stack, edits);
    path.root = profile_add_string(profile, row_named_text(event, "root", &scratch));
    Text links = row_named_text(event, "references", &scratch);
    for (ChainLink link; chain_next(&links, &link);) {
        chain_add(&chain, link);
    }
    path.references = chain_finish(&chain, profile);
    add_path(loader, path);
    buffer_free(&scratch);
}

/* The JDK gives a static field as one of a java.lang.Class, and names that class in the description. */
static void add_jdk_link(ChainBuilder *chain, const Row *reference) {
    static const char class_mark[] = "Class Name: ";
    enum { STATIC_MODIFIER = 8 };
    Buffer class = {0}, field = {0};
    Row holder, type, member;
    row_follow(reference, row_find(reference, "object"), &holder);
    row_follow(&holder, row_find(&holder, "type"), &type);
    row_follow(reference, row_find(reference, "field"), &member);
    ChainLink link = {row_named_text(&holder, "description", &class), row_named_text(&member, "name", &field),
                      LINK_STATIC};
    if ((row_named(&member, "modifiers") & STATIC_MODIFIER) && text_starts_with(link.class, class_mark)) {
        link.class = text_after(link.class, strlen(class_mark));
    } else {
        link.class = row_named_text(&type, "name", &class);
        link.kind = text_starts_with(link.class, "[") ? LINK_ELEMENT : LINK_FIELD;
    }
    chain_add(chain, link);
    if (row_named(reference, "skip") && !chain->is_in_run) {
        chain_add(chain, (ChainLink){text_of(""), text_of(""), LINK_GAP});
    }
    buffer_free(&class);
    buffer_free(&field);
}

/* The JDK's links lead from the object to the root. */
static uint32_t read_jdk_chain(Profile *profile, const Row *object) {
    Buffer references = {0};
    ChainBuilder chain = {.profile = profile};
    Row holder = *object, reference;
    while (BUFFER_COUNT(&references, Row) < MOST_JDK_LINKS && !references.failed &&
           row_follow(&holder, row_find(&holder, "referrer"), &reference)) {
        buffer_append(&references, &reference, sizeof reference);
        row_follow(&reference, row_find(&reference, "object"), &holder);
    }
    for (size_t i = BUFFER_COUNT(&references, Row); i-- > 0;) {
        add_jdk_link(&chain, BUFFER_ITEMS(&references, Row) + i);
    }
    profile->failed |= references.failed;
    buffer_free(&references);
    return chain_finish(&chain, profile);
}

/* As in "Threads: Stack Variable (Thread Name: main)". */
static uint32_t read_jdk_root(Profile *profile, const Row *root) {
    Buffer text = {0}, scratch = {0};
    row_text(root, row_find(root, "system"), &text);
    buffer_printf(&text, ": ");
    row_text(root, row_find(root, "type"), &text);
    if (row_named_text(root, "description", &scratch).size) {
        buffer_printf(&text, " (");
        buffer_append_text(&text, buffer_text(&scratch));
        buffer_printf(&text, ")");
    }
    uint32_t string = profile_add_string(profile, buffer_text(&text));
    buffer_free(&text);
    buffer_free(&scratch);
    return string;
}

/* Our own chunks have these events as copies of profiler.LiveObject. Before JDK 21 an object has no size. */
void take_old_object(Loader *loader, const Binding *binding, const Row *event) {
    Profile *profile = loader->profile;
    if (loader->has_snapshots || !loader_wants_leaks(loader, KIND_LIVE)) {
        return;
    }
    Row object, root;
    row_follow(event, row_find(event, "object"), &object);
    StackEdits edits = {.leaf = constants_class(&loader->constants, &object, row_find(&object, "type"))};
    LiveObject live = {time_of(binding, event), chunk_time(event->chunk, row_named(event, "allocationTime")),
                       loader_bytes_in(event, "objectSize"), .count = 1};
    live.stack = constants_stack(&loader->constants, event, binding->stack, edits);
    live.thread = constants_thread(&loader->constants, event, binding->thread);
    if (take_old_object_in_snapshot(loader, live, loader_bytes_in(event, "lastKnownHeapUsage"))) {
        loader->has_jdk_search = false;
    }
    if (row_follow(event, row_find(event, "root"), &root)) {
        RootPath path = {loader->settings.process, live.snapshot, MAX(live.bytes, 1), .stack = live.stack};
        path.root = read_jdk_root(profile, &root);
        path.references = read_jdk_chain(profile, &object);
        add_path(loader, path);
        if (!loader->has_jdk_search) {
            add_search(loader, (RootSearch){path.process, path.time, .is_finished = true});
        }
        loader->has_jdk_search = true;
    }
}
