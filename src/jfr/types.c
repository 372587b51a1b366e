#include "jfr/types.h"

#include "base/hash.h"

enum { MOST_MEMBERS = 1000000, SMALL_IDS = 512 };

Type *types_add(Types *types, uint64_t id, Text name) {
    uint32_t number = interner_add_text(&types->names, name);
    Type *type = number && types_count(types) < MOST_TYPES ? buffer_extend(&types->types, sizeof *type) : NULL;
    if (!type || !table_put(&types->by_id, id, types_count(types))) {
        types->failed = true;
        return NULL;
    }
    type->id = id;
    type->name = number;
    type->first_member = (uint32_t)BUFFER_COUNT(&types->members, Member);
    return type;
}

Member *types_add_member(Types *types, Text name, Member member) {
    member.name = interner_add_text(&types->names, name);
    bool fits = member.name && types_count(types) && BUFFER_COUNT(&types->members, Member) < MOST_MEMBERS;
    Member *added = fits ? buffer_extend(&types->members, sizeof member) : NULL;
    if (!added) {
        types->failed = true;
        return NULL;
    }
    *added = member;
    types_at(types, types_count(types) - 1)->member_count++;
    return added;
}

bool types_link(Types *types, Error *error) {
    if (types->failed) {
        return fail(error, "it declares more than %d types or %d fields, or memory ran out", MOST_TYPES,
                    MOST_MEMBERS);
    }
    for (size_t i = 0; i < types_count(types); i++) {
        Type *type = types_at(types, i);
        Member *members =
            type->member_count ? BUFFER_ITEMS(&types->members, Member) + type->first_member : NULL;
        type->members = members;
        for (size_t position = 0; position < type->member_count; position++) {
            Member *member = &members[position];
            member->type = types_find(types, member->type_id);
            if (member->encoding == ENCODING_STRUCT && member->type) {
                member->encoding = member->type->encoding;
            }
            member->pooled &= member->type != NULL;
            type->is_all_varints = (position == 0 || type->is_all_varints) &&
                                   member->encoding == ENCODING_VARINT && !member->array;
            type->shape =
                hash_word(hash_word(type->shape, member->type_id), member->encoding * 2 + member->array);
        }
    }
    for (uint64_t id = 0; id < SMALL_IDS; id++) {
        buffer_append(&types->by_small_id, &(Type *){types_find(types, id)}, sizeof(Type *));
    }
    return true;
}

const Type *types_named(const Types *types, const char *name) {
    for (size_t i = 0; i < types_count(types); i++) {
        if (text_is(type_name(types, types_at(types, i)), name)) {
            return types_at(types, i);
        }
    }
    return NULL;
}

int types_search_member(const Types *types, const Type *type, const char *names) {
    for (size_t length; type && *names; names += length + (names[length] == '|')) {
        length = strcspn(names, "|");
        for (uint32_t position = 0; position < type->member_count && position < MOST_BOUND_MEMBERS;
             position++) {
            Text name = interner_get(&types->names, type->members[position].name);
            if (name.size == length && memcmp(name.data, names, length) == 0) {
                return (int)position;
            }
        }
    }
    return -1;
}

void types_free(Types *types) {
    for (size_t i = 0; i < types_count(types); i++) {
        constant_index_free(&types_at(types, i)->constants);
    }
    interner_free(&types->names);
    buffer_free(&types->types);
    buffer_free(&types->members);
    table_free(&types->by_id);
    buffer_free(&types->by_small_id);
    *types = (Types){0};
}
