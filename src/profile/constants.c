#include "profile/constants.h"

#include "base/hash.h"
#include "base/min_max.h"
#include "profile/constructors.h"
#include "profile/java_names.h"

/* A Table can't hold the value 0, so these two store the number plus one. */
static bool cache_get(const Table *table, uint64_t key, uint32_t *number) {
    uint64_t value = table_get(table, key);
    *number = (uint32_t)(value - 1);
    return value != 0;
}

static uint32_t cache_put(Constants *constants, Table *table, uint64_t key, uint32_t number) {
    constants->profile->failed |=
        !table_put(table, key, (uint64_t)number + 1) || constants->text.failed || constants->name.failed;
    return number;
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
    return cache_get(&constants->threads, key, &number)
               ? number
               : cache_put(constants, &constants->threads, key,
                           add_thread(constants, event, position, constants->profile->options->by_thread));
}

uint32_t constants_exact_thread(Constants *constants, const Row *event, int position) {
    return add_thread(constants, event, position, true);
}

uint32_t constants_class(Constants *constants, const Row *event, int position) {
    uint64_t key = row_number(event, position);
    uint32_t number;
    Row class;
    if (cache_get(&constants->classes, key, &number)) {
        return number;
    }
    row_follow(event, position, &class);
    buffer_clear(&constants->name);
    java_append_class(constants->profile, read_text(constants, &class, "name"), &constants->name);
    number = constants->name.size ? profile_add_label(constants->profile, buffer_text(&constants->name)) : 0;
    return cache_put(constants, &constants->classes, key, number);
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
    if (cache_get(&constants->methods, key, &number)) {
        return number;
    }
    constants->unresolved += !row_follow(event, position, &method) && key;
    number = profile_add_site(constants->profile, describe_method(constants, &method));
    return cache_put(constants, &constants->methods, key, number);
}

static uint32_t frame_type(Constants *constants, const Row *frame, int position) {
    uint64_t key = row_number(frame, position);
    uint32_t type;
    if (cache_get(&constants->frame_types, key, &type)) {
        return type;
    }
    buffer_clear(&constants->text);
    row_text(frame, position, &constants->text);
    for (type = 0;
         type < FRAME_TYPE_COUNT && !text_is(buffer_text(&constants->text), frame_type_names[type]);) {
        type++;
    }
    return cache_put(constants, &constants->frame_types, key, type);
}

static uint32_t frame_site(Constants *constants, const Row *frame) {
    if (constants->members.of != frame->type) {
        constants->members = (FrameMembers){frame->type, row_find(frame, "method"),
                                            row_find(frame, "lineNumber|line"), row_find(frame, "type")};
    }
    FrameMembers members = constants->members;
    Profile *profile = constants->profile;
    int32_t line = profile->detail.lines ? (int32_t)row_number(frame, members.line) : 0;
    uint64_t key = hash_word(hash_word(0, row_number(frame, members.method)),
                             (uint64_t)(uint32_t)line << 32 | (uint32_t)row_number(frame, members.type));
    uint32_t number;
    if (cache_get(&constants->frames, key, &number) ||
        !(number = constants_method(constants, frame, members.method))) {
        return number;
    }
    Site site = *profile_site(profile, number);
    uint32_t type = frame_type(constants, frame, members.type);
    site.line = line > 0 ? (uint32_t)line : 0;
    site.type = type < FRAME_TYPE_COUNT && (site.type != FRAME_TYPE_LABEL || type == FRAME_TYPE_KERNEL)
                    ? type
                    : site.type;
    return cache_put(constants, &constants->frames, key, profile_add_site(profile, site));
}

static inline void push(Constants *constants, uint32_t site) {
    if (buffer_reserve(&constants->sites, sizeof site)) {
        *(uint32_t *)(void *)(constants->sites.data + constants->sites.size) = site;
        constants->sites.size += sizeof site;
    }
}

static bool same_name(const Profile *profile, uint32_t left, uint32_t right) {
    return left && right && profile_site(profile, left)->name == profile_site(profile, right)->name;
}

/* Returns the number of slots in the cache of frames. It is sized by the chunk, so that a small chunk does not
 * pay for it. It only saves time, so it may fail. */
static size_t prepare_recent_frames(Constants *constants, const Chunk *chunk, const Type *type) {
    enum { FEWEST = 256, MOST = 32768, CHUNK_BYTES_FOR_EACH = 256 };
    if (!constants->recent_type && type && type->is_all_varints) {
        size_t count = FEWEST;
        while (count < MOST && count * CHUNK_BYTES_FOR_EACH < chunk->bytes.size) {
            count *= 2;
        }
        constants->recent_type = type;
        buffer_extend(&constants->recent_frames, count * sizeof(RecentFrame));
    }
    return type == constants->recent_type ? BUFFER_COUNT(&constants->recent_frames, RecentFrame) : 0;
}

/* Most frames have been seen before, and are found in the cache by their bytes, without being decoded. */
static void push_frames(Constants *constants, const Chunk *chunk, const Type *type, Cursor in, uint64_t count) {
    size_t slots = prepare_recent_frames(constants, chunk, type);
    RecentFrame *recent = BUFFER_ITEMS(&constants->recent_frames, RecentFrame);
    for (; count > 0; count--) {
        uint64_t bytes;
        size_t size = slots ? cursor_peek_varints(&in, type->member_count, &bytes) : 0;
        RecentFrame *slot = size ? &recent[hash_word(0, bytes) >> 32 & (slots - 1)] : NULL;
        if (slot && slot->bytes == bytes && slot->site) {
            in.at += size;
            push(constants, slot->site);
            continue;
        }
        Row frame;
        Cursor rest = in; /* so that `in` can stay in registers */
        if (!row_read(&frame, chunk, type, &rest)) {
            return;
        }
        in = rest;
        uint32_t site = frame_site(constants, &frame);
        push(constants, site);
        if (slot) {
            *slot = (RecentFrame){bytes, site};
        }
    }
}

/* Writers differ on whether a traced method is in its own stack, so a leaf that is there already is not added.
 */
static void read_frames(Constants *constants, const Row *stack, uint32_t leaf, uint64_t dropped) {
    const Type *type;
    uint64_t count;
    Cursor in = row_array(stack, row_find(stack, "frames"), &count, &type);
    for (Row frame; dropped > 0 && row_read(&frame, stack->chunk, type, &in); dropped--) {
        count--;
    }
    push_frames(constants, stack->chunk, type, in, count);
    uint32_t *sites = BUFFER_ITEMS(&constants->sites, uint32_t);
    if (leaf && BUFFER_COUNT(&constants->sites, uint32_t) > 1 &&
        same_name(constants->profile, sites[1], leaf)) {
        constants->sites.size -= sizeof *sites;
        memmove(sites, sites + 1, constants->sites.size);
    }
    if (count == 0 || row_named(stack, "truncated")) {
        push(constants, profile_add_label(constants->profile, text_of(count ? "[truncated]" : "[no_stack]")));
    }
}

static void mark_doubtful(Constants *constants, Basis doubt) {
    uint32_t *numbers = BUFFER_ITEMS(&constants->sites, uint32_t);
    for (size_t i = 0; i < BUFFER_COUNT(&constants->sites, uint32_t) && numbers[i]; i++) {
        Site site = *profile_site(constants->profile, numbers[i]);
        if (site.type == FRAME_TYPE_INLINED || site.type == FRAME_TYPE_JIT || site.type == FRAME_TYPE_C1) {
            site.doubt = doubt;
            numbers[i] = profile_add_site(constants->profile, site);
            return;
        }
    }
}

uint32_t constants_stack(Constants *constants, const Row *event, int position, StackEdits edits) {
    uint32_t leaf = edits.leaf, attribution = edits.attribution;
    Basis basis = attributor_get(constants->attributor, attribution).basis;
    attribution = basis_is_doubtful(basis) || attributor_changes_stack(constants->attributor, attribution)
                      ? attribution
                      : 0;
    uint64_t key = hash_word(hash_word(0, row_number(event, position)), (uint64_t)attribution << 32 | leaf);
    key = edits.rule ? hash_word(key, (uintptr_t)edits.rule) : key;
    uint32_t number;
    Row stack;
    if (cache_get(&constants->stacks, key, &number)) {
        return number;
    }
    buffer_clear(&constants->sites);
    if (leaf) {
        push(constants, leaf);
    }
    bool is_there = row_follow(event, position, &stack);
    constants->unresolved += !is_there && row_number(event, position);
    if (is_there && attribution && event->type->members[position].pooled) {
        Cursor attributed =
            attributor_stack(constants->attributor, stack.type, row_number(event, position), attribution);
        row_read(&stack, event->chunk, stack.type, &attributed);
    }
    ConstructorFrames constructors = {0};
    if (edits.rule && is_there) {
        constructors = constructors_find(&stack, edits.rule, event, edits.leaf_class);
    }
    constants->profile->failed |= constructors.failed;
    if (constructors.is_duplicate) {
        return cache_put(constants, &constants->stacks, key, 0);
    }
    read_frames(constants, &stack, leaf, constructors.dropped);
    if (basis_is_doubtful(basis)) {
        mark_doubtful(constants, basis);
    }
    return cache_put(constants, &constants->stacks, key,
                     profile_add_stack(constants->profile, &constants->sites));
}

void constants_free(Constants *constants) {
    Table *tables[] = {&constants->stacks,  &constants->methods, &constants->frames,    &constants->frame_types,
                       &constants->threads, &constants->classes, &constants->identities};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        table_free(tables[i]);
    }
    buffer_free(&constants->recent_frames);
    buffer_free(&constants->sites);
    buffer_free(&constants->text);
    buffer_free(&constants->name);
}
