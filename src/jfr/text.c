#include "jfr/text.h"

#include "base/min_max.h"
#include "base/unicode.h"

static void decode_units(Cursor *in, uint64_t count, Encoding unit, size_t most, Buffer *out) {
    enum { HIGH = 0xd800, LOW = 0xdc00, MASK = 0xfc00, REPLACEMENT = 0xfffd };
    uint32_t high = 0;
    for (uint64_t i = 0; i < count && !in->failed; i++) {
        uint32_t code = (uint16_t)(unit == ENCODING_VARINT ? cursor_varint(in) : cursor_fixed(in, unit));
        if (!out || i >= most) {
            continue;
        }
        if ((code & MASK) == LOW) {
            unicode_append(out, high ? 0x10000 + ((high - HIGH) << 10) + (code - LOW) : REPLACEMENT);
        } else if ((code & MASK) != HIGH) {
            unicode_append(out, code);
        }
        high = (code & MASK) == HIGH ? code : 0;
    }
}

static void decode_utf8(Cursor *in, uint64_t size, size_t most, Buffer *out) {
    Text text = cursor_bytes(in, size);
    if (out) {
        unicode_append_standard(out, (Text){text.data, MIN(text.size, most)});
    }
}

TextOrigin text_decode_up_to(Cursor *in, Encoding encoding, size_t most, Buffer *out) {
    TextOrigin origin = {STRING_UTF8, 0};
    if (encoding == ENCODING_OLD_UTF8) {
        decode_utf8(in, cursor_fixed(in, 2), most, out);
        return origin;
    }
    if (encoding == ENCODING_OLD_UTF16) {
        decode_units(in, cursor_fixed(in, 4), ENCODING_16, most, out);
        return origin;
    }
    origin.tag = (StringTag)cursor_fixed(in, 1);
    switch (origin.tag) {
    case STRING_NULL:
    case STRING_EMPTY: break;
    case STRING_POOLED: origin.key = cursor_varint(in); break;
    case STRING_UTF8: decode_utf8(in, cursor_varint(in), most, out); break;
    case STRING_UTF16: decode_units(in, cursor_varint(in), ENCODING_VARINT, most, out); break;
    case STRING_LATIN1: decode_units(in, cursor_varint(in), ENCODING_8, most, out); break;
    default: cursor_fail(in);
    }
    return origin;
}

TextOrigin text_decode(Cursor *in, Encoding encoding, Buffer *out) {
    return text_decode_up_to(in, encoding, LONGEST_TEXT, out);
}
