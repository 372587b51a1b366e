#include "profile/constants.h"

#include "base/min_max.h"
#include "profile/java_names.h"

Constants constants_open(Profile *profile, Attributor *attributor, const Settings *settings) {
    Constants constants = {profile, attributor, settings,
                           .stack_type = types_named(&attributor->chunk->types, "jdk.types.StackTrace")};
    if (constants.stack_type) {
        size_t count = (size_t)constant_index_count(&constants.stack_type->constants) + 1;
        constants.stack_type =
            buffer_extend(&constants.recorded_stacks, count * sizeof(uint32_t)) ? constants.stack_type : NULL;
    }
    /* The frames that come first are the most frequent, and in a table that never grows they are found at once.
     */
    enum { ROOM_FOR_EACH_METHOD = 12, MOST_ROOM = 300000 };
    const Type *methods = types_named(&attributor->chunk->types, "jdk.types.Method");
    table_reserve(
        &constants.frames,
        methods ? MIN(ROOM_FOR_EACH_METHOD * (size_t)constant_index_count(&methods->constants), MOST_ROOM) : 0);
    return constants;
}

static Text read_text(Constants *constants, const Row *row, const char *names) {
    buffer_clear(&constants->text);
    row_text(row, row_find(row, names), &constants->text);
    return buffer_text(&constants->text);
}

uint64_t constants_identity(Constants *constants, const Row *event, int position) {
    uint64_t key = row_number(event, position), identity = table_get(&constants->identities, key);
    Row thread;
    if (!identity && row_follow(event, position, &thread)) {
        identity = thread_identity(constants->settings, &thread);
        constants->profile->failed |= identity && !table_put(&constants->identities, key, identity);
    }
    return identity;
}

static uint32_t add_thread(Constants *constants, const Row *event, int position, bool is_exact) {
    Row thread;
    if (!row_follow(event, position, &thread)) {
        return 0;
    }
    Text name = read_text(constants, &thread, "javaName");
    name = name.size ? name : read_text(constants, &thread, "osName|name");
    uint64_t identity = thread_identity(constants->settings, &thread);
    uint64_t os_id =
        chunk_is_legacy(event->chunk) ? row_number(event, position) : row_named(&thread, "osThreadId");
    return !is_exact && row_named(&thread, "virtual")
               ? profile_add_virtual_thread(constants->profile, name, identity)
               : profile_add_thread(constants->profile, name, os_id, identity);
}

uint32_t constants_thread(Constants *constants, const Row *event, int position) {
    uint64_t key = row_number(event, position);
    uint32_t number;
    return constants_cached(&constants->threads, key, &number)
               ? number
               : constants_cache(
                     constants, &constants->threads, key,
                     add_thread(constants, event, position, constants->profile->options->by_thread));
}

uint32_t constants_exact_thread(Constants *constants, const Row *event, int position) {
    return add_thread(constants, event, position, true);
}

uint32_t constants_class(Constants *constants, const Row *event, int position) {
    uint64_t key = row_number(event, position);
    uint32_t number;
    Row class;
    if (constants_cached(&constants->classes, key, &number)) {
        return number;
    }
    row_follow(event, position, &class);
    buffer_clear(&constants->name);
    java_append_class(constants->profile, read_text(constants, &class, "name"), &constants->name);
    number = constants->name.size ? profile_add_label(constants->profile, buffer_text(&constants->name)) : 0;
    return constants_cache(constants, &constants->classes, key, number);
}

/* A function without a symbol is named "library+0x12". A library that is unpacked to a temporary file has a
 * random part in its name, which this drops so that runs can be compared. */
static void drop_random_part(Buffer *name) {
    enum { FEWEST_RANDOM_DIGITS = 3 };
    const uint8_t *offset = name->size ? memmem(name->data, name->size, "+0x", 3) : NULL;
    size_t end = offset ? (size_t)(offset - name->data) : 0, kept = 0;
    for (size_t at = 0, length; at < end; at += length) {
        size_t digits = 0;
        for (length = 0; at + length < end && name->data[at + length] &&
                         strchr("0123456789abcdef-", name->data[at + length]);
             length++) {
            digits += name->data[at + length] >= '0' && name->data[at + length] <= '9';
        }
        length = MAX(length, 1);
        if (digits < FEWEST_RANDOM_DIGITS) {
            memmove(name->data + kept, name->data + at, length);
            kept += length;
        }
    }
    if (end) {
        memmove(name->data + kept, name->data + end, name->size - end);
        name->size -= end - kept;
    }
}

/* For a native function, profilers write its library as the class, and a descriptor that no Java method has. */
static Site describe_method(Constants *constants, const Row *method) {
    Profile *profile = constants->profile;
    Text descriptor = read_text(constants, method, "descriptor|signature");
    bool is_java =
        text_starts_with(descriptor, "(") && !text_is(descriptor, "()L;") && !text_is(descriptor, "(Lk;)L;");
    Row class;
    row_follow(method, row_find(method, "type|class"), &class);
    Text owner = read_text(constants, &class, "name");
    Site site = {.type = is_java && owner.size ? FRAME_TYPE_JIT : FRAME_TYPE_NATIVE};
    buffer_clear(&constants->name);
    if (site.type == FRAME_TYPE_JIT) {
        java_append_class(profile, owner, &constants->name);
        buffer_append_byte(&constants->name, '.');
    } else if (owner.size) {
        site.library = profile_add_string(profile, owner);
    }
    row_text(method, row_find(method, "name"), &constants->name);
    if (site.type == FRAME_TYPE_NATIVE && profile->options->normalize) {
        drop_random_part(&constants->name);
    }
    Text name = constants->name.size ? buffer_text(&constants->name) : text_of("[unknown_method]");
    site.type = site.type == FRAME_TYPE_NATIVE && text_starts_with(name, "[") ? FRAME_TYPE_LABEL : site.type;
    site.name = profile_add_string(profile, name);
    if (site.type == FRAME_TYPE_JIT && profile->options->simple) {
        buffer_clear(&constants->name);
        buffer_append_text(&constants->name, owner);
        buffer_append_byte(&constants->name, '.');
        row_text(method, row_find(method, "name"), &constants->name);
        site.full_name = profile_add_string(profile, buffer_text(&constants->name));
    }
    return site;
}

uint32_t constants_method(Constants *constants, const Row *event, int position) {
    uint64_t key = row_number(event, position);
    uint32_t number;
    Row method;
    if (constants_cached(&constants->methods, key, &number)) {
        return number;
    }
    constants->unresolved += !row_follow(event, position, &method) && key;
    number = profile_add_site(constants->profile, describe_method(constants, &method));
    return constants_cache(constants, &constants->methods, key, number);
}

void constants_free(Constants *constants) {
    Table *tables[] = {&constants->stacks,  &constants->methods, &constants->frames,    &constants->frame_types,
                       &constants->threads, &constants->classes, &constants->identities};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        table_free(tables[i]);
    }
    buffer_free(&constants->recorded_stacks);
    buffer_free(&constants->sites);
    buffer_free(&constants->unknown_frames);
    buffer_free(&constants->text);
    buffer_free(&constants->name);
}
