#include "base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/unicode.h"

static void append(JsonWriter *json, const char *string) {
    Buffer *out = json->out;
    buffer_append(out, string, strlen(string) + 1);
    out->size -= !out->failed; /* the NUL stays, outside the text */
}

static void append_pending_newline(JsonWriter *json) {
    if (json->needs_newline) {
        buffer_printf(json->out, "\n%*s", json->indent, "");
        json->needs_newline = false;
    }
}

static void append_separator(JsonWriter *json) {
    if (json->needs_comma) {
        append(json, json->needs_newline ? "," : ", ");
    }
    append_pending_newline(json);
}

void json_key(JsonWriter *json, Text key) {
    append_separator(json);
    unicode_append_json(json->out, key);
    append(json, ": ");
    json->needs_comma = false;
}

static void begin_value(JsonWriter *json, const char *key) {
    if (key) {
        json_key(json, text_of(key));
    }
    append_separator(json);
    json->needs_comma = true;
}

static void write_literal(JsonWriter *json, const char *key, const char *literal) {
    begin_value(json, key);
    append(json, literal);
}

static void open_bracket(JsonWriter *json, const char *key, const char *bracket) {
    write_literal(json, key, bracket);
    json->needs_comma = false;
}

static void close_bracket(JsonWriter *json, const char *bracket) {
    append_pending_newline(json);
    append(json, bracket);
    json->needs_comma = true;
}

void json_begin_object(JsonWriter *json, const char *key) {
    open_bracket(json, key, "{");
}

void json_end_object(JsonWriter *json) {
    close_bracket(json, "}");
}

void json_begin_array(JsonWriter *json, const char *key) {
    open_bracket(json, key, "[");
}

void json_end_array(JsonWriter *json) {
    close_bracket(json, "]");
}

void json_newline(JsonWriter *json, int indent) {
    json->needs_newline = true;
    json->indent = indent;
}

void json_text(JsonWriter *json, const char *key, Text text) {
    begin_value(json, key);
    unicode_append_json(json->out, text);
    append(json, "");
}

void json_string(JsonWriter *json, const char *key, const char *string) {
    json_text(json, key, text_of(string));
}

void json_string_array(JsonWriter *json, const char *key, const Interner *texts) {
    json_begin_array(json, key);
    for (uint32_t number = 1; number <= interner_count(texts); number++) {
        json_text(json, NULL, interner_get(texts, number));
    }
    json_end_array(json);
}

void json_begin_raw_string(JsonWriter *json, const char *key) {
    write_literal(json, key, "\"");
}

void json_end_raw_string(JsonWriter *json) {
    append(json, "\"");
}

void json_uint(JsonWriter *json, const char *key, uint64_t value) {
    begin_value(json, key);
    buffer_printf(json->out, "%" PRIu64, value);
}

void json_int(JsonWriter *json, const char *key, int64_t value) {
    begin_value(json, key);
    buffer_printf(json->out, "%" PRId64, value);
}

void json_bool(JsonWriter *json, const char *key, bool value) {
    write_literal(json, key, value ? "true" : "false");
}

void json_null(JsonWriter *json, const char *key) {
    write_literal(json, key, "null");
}

void json_double(JsonWriter *json, const char *key, double value, int digits) {
    if (!__builtin_isfinite(value)) {
        json_null(json, key);
        return;
    }
    char number[64];
    snprintf(number, sizeof number, "%.*g", digits, value);
    /* In the agent the locale is the host's, whose decimal point may be a comma or take several bytes. */
    char *point = number + strspn(number, "-0123456789");
    if (*point && *point != 'e') {
        const char *fraction = point + strcspn(point, "0123456789");
        memmove(point + 1, fraction, strlen(fraction) + 1);
        *point = '.';
    }
    write_literal(json, key, number);
}

void json_fixed(JsonWriter *json, const char *key, uint64_t units, int decimals) {
    uint64_t one = 1;
    for (int i = 0; i < decimals; i++) {
        one *= 10;
    }
    begin_value(json, key);
    buffer_printf(json->out, "%" PRIu64 ".%0*" PRIu64, units / one, decimals, units % one);
}

void json_scaled(JsonWriter *json, const char *key, uint64_t units, int decimals) {
    begin_value(json, key);
    buffer_printf(json->out, "%" PRIu64 "e-%d", units, decimals);
}

/* Takes a string with its quotes, a run of digits, or one other character. Empty at the end of the text. */
static Text take_token(Text *rest) {
    while (rest->size && (uint8_t)rest->data[0] <= ' ') {
        *rest = text_after(*rest, 1);
    }
    size_t size = 0;
    while (size < rest->size && rest->data[size] >= '0' && rest->data[size] <= '9') {
        size++;
    }
    if (text_starts_with(*rest, "\"")) {
        for (size = 1; size < rest->size && rest->data[size] != '"';) {
            size += rest->data[size] == '\\' ? 2 : 1;
        }
        size = size < rest->size ? size + 1 : rest->size;
    }
    Text token = {rest->data, size || !rest->size ? size : 1};
    *rest = text_after(*rest, token.size);
    return token;
}

static bool take_whole_number(Text *rest, uint64_t *value) {
    Text digits = take_token(rest), next = take_token(rest);
    *value = 0;
    for (size_t i = 0; i < digits.size; i++) {
        unsigned digit = (unsigned)(digits.data[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digit, value)) {
            return false;
        }
    }
    return text_is(next, ",") || text_is(next, "}");
}

bool json_find_uint(Text object, const char *key, uint64_t *value) {
    Text previous = take_token(&object);
    for (size_t depth = text_is(previous, "{"); depth > 0 && object.size;) {
        Text token = take_token(&object);
        depth += text_is(token, "{") || text_is(token, "[");
        depth -= text_is(token, "}") || text_is(token, "]");
        if (depth == 1 && text_is(token, ":") && previous.size >= 2 &&
            text_is((Text){previous.data + 1, previous.size - 2}, key)) {
            return take_whole_number(&object, value);
        }
        previous = token;
    }
    return false;
}
