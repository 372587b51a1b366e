#include "profile/root_chain.h"

#include "profile/java_names.h"

const char *const link_words[LINK_KIND_COUNT] = {"field", "static", "thread_local", "element",
                                                 "class", "gap",    "collection"};

static Text take_until(Text *rest, char separator) {
    const char *end = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    Text part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    *rest = text_after(*rest, part.size + (end != NULL));
    return part;
}

bool chain_next(Text *chain, ChainLink *link) {
    if (!chain->size) {
        return false;
    }
    Text line = take_until(chain, '\n');
    link->class = take_until(&line, '\t');
    link->field = take_until(&line, '\t');
    link->kind = LINK_FIELD;
    for (LinkKind kind = 0; kind < LINK_KIND_COUNT; kind++) {
        link->kind = text_is(line, link_words[kind]) ? kind : link->kind;
    }
    return true;
}

static bool is_in_package(Text class, const char *dotted, const char *slashed) {
    return text_starts_with(class, dotted) || text_starts_with(class, slashed);
}

/* By their names, as java.util also has timers, executors and loggers, whose fields say something. */
static bool is_collection(Text class) {
    static const char *const marks[] = {"Map",    "List",  "Set",       "Queue",      "Deque",
                                        "Vector", "Stack", "Hashtable", "Properties", "Collection"};
    bool is_jdks = is_in_package(class, "java.util.", "java/util/") ||
                   is_in_package(class, "java.lang.ThreadLocal$", "java/lang/ThreadLocal$");
    for (size_t i = 0; is_jdks && i < COUNT_OF(marks); i++) {
        if (memmem(class.data, class.size, marks[i], strlen(marks[i]))) {
            return true;
        }
    }
    return false;
}

static void keep_to_one_column(Buffer *text, size_t start) {
    for (size_t i = start; i < text->size; i++) {
        text->data[i] = text->data[i] == '\t' || text->data[i] == '\n' ? ' ' : text->data[i];
    }
    buffer_append_byte(text, '\t');
}

void chain_add(ChainBuilder *chain, ChainLink link) {
    bool is_of_collection = link.kind == LINK_FIELD && is_collection(link.class);
    bool is_entrys_value = chain->is_in_thread_local && is_of_collection;
    chain->is_in_thread_local = link.kind == LINK_THREAD_LOCAL;
    if (is_entrys_value || (chain->is_in_run && (is_of_collection || link.kind == LINK_ELEMENT))) {
        return;
    }
    chain->is_in_run = is_of_collection;
    size_t start = chain->text.size;
    java_append_class(chain->profile, link.class, &chain->text);
    keep_to_one_column(&chain->text, start);
    start = chain->text.size;
    buffer_append_text(&chain->text, is_of_collection ? text_of("") : link.field);
    keep_to_one_column(&chain->text, start);
    buffer_printf(&chain->text, "%s\n", link_words[is_of_collection ? LINK_COLLECTION : link.kind]);
}

uint32_t chain_finish(ChainBuilder *chain, Profile *profile) {
    profile->failed |= chain->text.failed;
    uint32_t string = chain->text.size ? profile_add_string(profile, buffer_text(&chain->text)) : 0;
    buffer_free(&chain->text);
    return string;
}
