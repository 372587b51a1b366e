#include "jfr/value.h"

#include "jfr/text.h"

uint64_t value_read(const Chunk *chunk, Cursor *in, const Member *member, unsigned depth) {
    uint64_t start = (uintptr_t)in->at;
    const Type *type = member->type;
    switch (member->encoding) {
    case ENCODING_VARINT: return cursor_varint(in);
    case ENCODING_FLOAT: return cursor_fixed(in, sizeof(float));
    case ENCODING_DOUBLE: return cursor_fixed(in, sizeof(double));
    case ENCODING_STRING:
    case ENCODING_OLD_UTF8:
    case ENCODING_OLD_UTF16: text_decode(in, member->encoding, NULL); return start;
    case ENCODING_STRUCT:
        if (!type || !type->member_count || depth >= MOST_NESTING) {
            cursor_fail(in);
        }
        for (uint32_t i = 0; !in->failed && i < type->member_count; i++) {
            member_read(chunk, in, &type->members[i], depth + 1);
        }
        return start;
    default: return cursor_fixed(in, member->encoding);
    }
}
