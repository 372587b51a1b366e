#include "base/unicode.h"

enum { REPLACEMENT = 0xfffd };

/* Decodes one UTF-8 sequence, which may give half of a surrogate pair. */
static uint32_t take_sequence(Text *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text->data;
    size_t length = bytes[0] < 0x80 ? 1 : bytes[0] < 0xc0 ? 0 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t character = length == 1 ? bytes[0] : bytes[0] & (0xffu >> length);
    bool valid = length > 0 && length <= text->size;
    for (size_t i = 1; valid && i < length; i++) {
        valid = (bytes[i] & 0xc0) == 0x80;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    bool modified_nul = length == 2 && character == 0;
    valid = valid && character <= 0x10ffff && (character >= least[length] || modified_nul);
    length = valid ? length : 1;
    *text = (Text){text->data + length, text->size - length};
    return valid ? character : REPLACEMENT;
}

uint32_t unicode_take(Text *text) {
    uint32_t high = take_sequence(text);
    if (high < 0xd800 || high > 0xdfff) {
        return high;
    }
    Text rest = *text;
    uint32_t low = high < 0xdc00 && rest.size ? take_sequence(&rest) : 0;
    if (low < 0xdc00 || low > 0xdfff) {
        return REPLACEMENT;
    }
    *text = rest;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

Text unicode_cut(Text text, size_t most) {
    size_t size = text.size < most ? text.size : most;
    while (size && size < text.size && (text.data[size] & 0xc0) == 0x80) {
        size--;
    }
    return (Text){text.data, size};
}

void unicode_append(Buffer *out, uint32_t character) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int followers = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    buffer_append_byte(out, (uint8_t)(leads[followers] | character >> (6 * followers)));
    while (followers-- > 0) {
        buffer_append_byte(out, 0x80 | ((character >> (6 * followers)) & 0x3f));
    }
}

void unicode_append_modified(Buffer *out, Text text) {
    while (text.size) {
        uint32_t character = unicode_take(&text);
        if (character > 0xffff) {
            unicode_append(out, 0xd800 + ((character - 0x10000) >> 10));
        }
        unicode_append(out, character > 0xffff ? 0xdc00 + character % 0x400 : character);
    }
}

void unicode_append_standard(Buffer *out, Text text) {
    size_t ascii = 0;
    while (ascii < text.size && (uint8_t)text.data[ascii] < 0x80) {
        ascii++;
    }
    buffer_append(out, text.data, ascii);
    for (Text rest = {text.data + ascii, text.size - ascii}; rest.size;) {
        unicode_append(out, unicode_take(&rest));
    }
}

void unicode_append_printable(Buffer *out, Text text) {
    while (text.size) {
        uint32_t character = unicode_take(&text);
        bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
        bool reorders =
            (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
        if (control || reorders) {
            buffer_printf(out, control ? "\\x%02x" : "\\u%04x", character);
        } else {
            unicode_append(out, character);
        }
    }
}

void unicode_append_json(Buffer *out, Text text) {
    buffer_append_byte(out, '"');
    while (text.size) {
        uint32_t character = unicode_take(&text);
        if (character == '"' || character == '\\') {
            buffer_printf(out, "\\%c", (char)character);
        } else if (character < 0x20 || character == '<' || (character >= 0x7f && character < 0xa0)) {
            buffer_printf(out, "\\u%04x", character);
        } else {
            unicode_append(out, character);
        }
    }
    buffer_append_byte(out, '"');
}
