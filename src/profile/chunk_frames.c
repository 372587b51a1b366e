#include "profile/chunk_frames.h"

typedef struct {
    const Type *type;
    Cursor frame;
    uint64_t key;    /* in Constants.frames; 0 if it has none */
    size_t position; /* among the sites */
} UnknownFrame;

static uint32_t frame_type(Constants *constants, const Row *frame, int position) {
    uint64_t key = row_number(frame, position);
    uint32_t type;
    if (constants_cached(&constants->frame_types, key, &type)) {
        return type;
    }
    buffer_clear(&constants->text);
    row_text(frame, position, &constants->text);
    for (type = 0;
         type < FRAME_TYPE_COUNT && !text_is(buffer_text(&constants->text), frame_type_names[type]);) {
        type++;
    }
    return constants_cache(constants, &constants->frame_types, key, type);
}

static uint32_t frame_site(Constants *constants, const Row *frame) {
    Profile *profile = constants->profile;
    uint32_t method = constants_method(constants, frame, row_find(frame, "method"));
    if (!method) {
        return 0;
    }
    Site site = *profile_site(profile, method);
    int32_t line = (int32_t)row_named(frame, "lineNumber|line");
    uint32_t type = frame_type(constants, frame, row_find(frame, "type"));
    site.line = line > 0 ? (uint32_t)line : 0;
    site.type = type < FRAME_TYPE_COUNT && (site.type != FRAME_TYPE_LABEL || type == FRAME_TYPE_KERNEL)
                    ? type
                    : site.type;
    return profile_add_site(profile, site);
}

/* As every writer has had them since format 1.0: a method, a line, a bytecode index and a type. */
static bool has_usual_frames(const Chunk *chunk, const Type *type) {
    const Types *types = &chunk->types;
    return type && type->is_all_varints && type->member_count == 4 &&
           types_member(types, type, "method") == 0 && types_member(types, type, "lineNumber|line") == 1 &&
           types_member(types, type, "type") == 3;
}

/* Nearly all frames have been seen before. They are found by a key that is made from their bytes, without being
 * decoded. This takes such frames from the next block of `in`, and returns their number. If it stops at one
 * that has a key but no site yet, it sets `unknown`. */
static size_t take_known_frames(const Table *known, bool with_lines, Cursor *in, size_t most, uint32_t *sites,
                                uint64_t *unknown) {
    const uint8_t *block = in->at;
    uint64_t ends = cursor_left(in) >= CURSOR_BLOCK + sizeof(uint64_t) ? cursor_varint_ends(in) : 0;
    size_t start = 0, count = 0;
    for (; count < most; count++) {
        uint64_t line = ends & (ends - 1), bci = line & (line - 1), type = bci & (bci - 1);
        if (!type) {
            break;
        }
        size_t last = (size_t)__builtin_ctzll(type),
               size = (size_t)__builtin_ctzll(with_lines ? line : ends) + 1 - start;
        if (size >= sizeof(uint64_t) || block[last - 1] >= 0x80) {
            break;
        }
        uint64_t key = cursor_word(&(Cursor){.at = block + start}) << (64 - 8 * size) | block[last];
        if (!(sites[count] = (uint32_t)table_get(known, key))) {
            *unknown = key;
            break;
        }
        start = last + 1;
        ends = type & (type - 1);
    }
    in->at += start;
    return count;
}

void frames_scan(const Constants *constants, const Type *type, Cursor in, uint64_t count, Buffer *sites,
                 Buffer *unknown) {
    const Chunk *chunk = constants->attributor->chunk;
    const Table known = constants->frames;
    bool is_usual = has_usual_frames(chunk, type), with_lines = constants->profile->detail.lines;
    while (count > 0 && buffer_reserve(sites, CURSOR_BLOCK * sizeof(uint32_t))) {
        uint64_t key = 0;
        size_t taken =
            is_usual ? take_known_frames(&known, with_lines, &in, count,
                                         BUFFER_ITEMS(sites, uint32_t) + BUFFER_COUNT(sites, uint32_t), &key)
                     : 0;
        sites->size += taken * sizeof(uint32_t);
        count -= taken;
        if (taken && !key) {
            continue;
        }
        Cursor rest = in; /* so that `in` can stay in registers */
        Row frame;
        if (!row_read(&frame, chunk, type, &rest)) {
            return;
        }
        buffer_append(unknown, &(UnknownFrame){type, in, key, BUFFER_COUNT(sites, uint32_t)},
                      sizeof(UnknownFrame));
        buffer_append(sites, &(uint32_t){0}, sizeof(uint32_t));
        in = rest;
        count--;
    }
}

void frames_resolve(Constants *constants, Buffer *sites, Buffer *unknown) {
    Profile *profile = constants->profile;
    profile->failed |= sites->failed || unknown->failed;
    for (size_t i = 0; !profile->failed && i < BUFFER_COUNT(unknown, UnknownFrame); i++) {
        UnknownFrame new = BUFFER_ITEMS(unknown, UnknownFrame)[i];
        uint32_t site = (uint32_t)table_get(&constants->frames, new.key);
        if (!site) {
            Row frame;
            row_read(&frame, constants->attributor->chunk, new.type, &new.frame);
            site = frame_site(constants, &frame);
            profile->failed |= new.key &&site && !table_put(&constants->frames, new.key, site);
        }
        BUFFER_ITEMS(sites, uint32_t)[new.position] = site;
    }
    buffer_clear(unknown);
}
