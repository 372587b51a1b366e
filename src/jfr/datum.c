#include "jfr/datum.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/quantity.h"
#include "base/unicode.h"
#include "jfr/text.h"
#include "jfr/value.h"

/* JFR writes a negative number of fewer than 64 bits without extending its sign, or with it. */
static int64_t integer_of(const Member *member, uint64_t bits) {
    unsigned unused = member->width ? 64U - member->width : 0;
    return member->is_unsigned ? (int64_t)(bits << unused >> unused) : (int64_t)(bits << unused) >> unused;
}

static Datum time_of(int64_t amount, int64_t in_a_second) {
    const int64_t first = -62135596800, last = 253402300799; /* the years 1 and 9999 */
    int64_t rest = (amount % in_a_second + in_a_second) % in_a_second;
    int64_t seconds = amount / in_a_second - (amount % in_a_second < 0);
    return (Datum){seconds < first || seconds > last ? DATUM_NULL : DATUM_TIME, .number = seconds,
                   .nanoseconds = (uint32_t)(rest * ((int64_t)SECOND / in_a_second))};
}

static Datum duration_of(int64_t amount, int64_t unit) {
    int64_t nanoseconds;
    if (__builtin_mul_overflow(amount, unit, &nanoseconds)) {
        return (Datum){amount > 0 ? DATUM_DURATION : DATUM_NULL, .number = INT64_MAX};
    }
    return (Datum){nanoseconds == INT64_MIN ? DATUM_NULL : DATUM_DURATION, .number = nanoseconds};
}

static Datum number_of(const Chunk *chunk, const Member *member, uint64_t bits) {
    int64_t number = integer_of(member, bits);
    bool is_special = number == INT64_MIN || number == INT64_MAX;
    switch (member->unit) {
    case UNIT_TICK_STAMP:
        return is_special ? (Datum){DATUM_NULL, .number = 0}
                          : time_of((int64_t)chunk_time(chunk, bits), SECOND);
    case UNIT_EPOCH_MILLISECONDS: return time_of(number, SECOND / MILLISECOND);
    case UNIT_TICK_SPAN: return duration_of(is_special ? number : chunk_span(chunk, number), 1);
    case UNIT_NANOSECONDS: return duration_of(number, 1);
    case UNIT_MICROSECONDS: return duration_of(number, MICROSECOND);
    case UNIT_MILLISECONDS: return duration_of(number, MILLISECOND);
    case UNIT_SECONDS: return duration_of(number, SECOND);
    default:
        return (Datum){member->is_boolean     ? DATUM_BOOLEAN
                       : member->is_character ? DATUM_CHARACTER
                                              : DATUM_INTEGER,
                       .number = member->is_character ? (uint16_t)bits : number};
    }
}

static Datum string_at(const Chunk *chunk, Encoding encoding, Cursor at) {
    TextOrigin origin = text_decode(&(Cursor){at.at, at.end, at.failed}, encoding, NULL);
    if (origin.tag == STRING_POOLED) {
        at = chunk_constant(chunk, chunk->string_type, origin.key);
        origin = text_decode(&(Cursor){at.at, at.end, at.failed}, encoding, NULL);
    }
    return (Datum){origin.tag == STRING_NULL || at.failed ? DATUM_NULL : DATUM_STRING, .number = encoding,
                   .at = at};
}

static Datum read_one(const Chunk *chunk, const Member *member, Cursor *in, unsigned depth) {
    Cursor at = *in;
    Encoding encoding = member->encoding;
    uint64_t slot = value_read(chunk, in, member, 0);
    if (member->pooled) {
        at = chunk_constant(chunk, member->type, slot);
        encoding = member->type->encoding;
        if (encoding != ENCODING_STRUCT) {
            slot = value_read(chunk, &(Cursor){at.at, at.end, at.failed}, &(Member){.encoding = encoding}, 0);
        }
    }
    const Type *type = member->type;
    Datum datum = {DATUM_NULL, .number = 0};
    if (in->failed || at.failed || depth >= MOST_NESTING) {
        return datum;
    }
    if (encoding == ENCODING_STRUCT && type->is_simple && type->member_count == 1 && !type->members->array) {
        return read_one(chunk, type->members, &at, depth + 1);
    }
    if (encoding == ENCODING_STRUCT) {
        datum = (Datum){DATUM_STRUCT, .type = type, .at = at};
    } else if (encoding == ENCODING_FLOAT) {
        float narrow;
        memcpy(&narrow, &(uint32_t){(uint32_t)slot}, sizeof narrow);
        datum = (Datum){DATUM_FLOAT, .real = narrow};
    } else if (encoding == ENCODING_DOUBLE) {
        datum.kind = DATUM_DOUBLE;
        memcpy(&datum.real, &slot, sizeof datum.real);
    } else {
        datum = encoding >= ENCODING_STRING ? string_at(chunk, encoding, at) : number_of(chunk, member, slot);
    }
    datum.kind = __builtin_isfinite(datum.real) ? datum.kind : DATUM_NULL;
    datum.member = member;
    return datum;
}

Datum datum_read(const Chunk *chunk, const Member *member, Cursor *in) {
    if (!member->array) {
        return read_one(chunk, member, in, 0);
    }
    Datum array = {DATUM_ARRAY, member, .at = *in};
    array.number = (int64_t)chunk_count(chunk, &array.at);
    member_read(chunk, in, member, 0);
    array.kind = in->failed ? DATUM_NULL : DATUM_ARRAY;
    return array;
}

Datum datum_read_element(const Chunk *chunk, Datum *array) {
    return read_one(chunk, array->member, &array->at, 0);
}

Datum datum_member(const Chunk *chunk, Datum parent, const char *names) {
    int position = parent.kind == DATUM_STRUCT ? types_search_member(&chunk->types, parent.type, names) : -1;
    for (int i = 0; i < position; i++) {
        member_read(chunk, &parent.at, &parent.type->members[i], 0);
    }
    return position < 0 ? (Datum){DATUM_NULL, .number = 0}
                        : datum_read(chunk, &parent.type->members[position], &parent.at);
}

/* With a point or an exponent, so that a program which guesses a column's type from its first rows is right. */
static void write_real(Datum datum, Buffer *out) {
    char text[40];
    bool is_float = datum.kind == DATUM_FLOAT;
    for (int digits = is_float ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, datum.real);
        if ((is_float ? strtof(text, NULL) : strtod(text, NULL)) == datum.real) {
            break;
        }
    }
    buffer_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void write_time(Datum datum, Buffer *out) {
    struct tm date = {0};
    gmtime_r(&(time_t){datum.number}, &date);
    buffer_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d.%09uZ", date.tm_year + 1900, date.tm_mon + 1,
                  date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec, datum.nanoseconds);
}

void datum_write(Datum datum, Buffer *out) {
    enum { SURROGATE_MASK = 0xf800, SURROGATE = 0xd800, REPLACEMENT = 0xfffd };
    switch (datum.kind) {
    case DATUM_BOOLEAN: buffer_append_text(out, text_of(datum.number ? "true" : "false")); break;
    case DATUM_INTEGER:
        buffer_printf(out, datum.member->is_unsigned ? "%" PRIu64 : "%" PRId64, datum.number);
        break;
    case DATUM_DURATION: buffer_printf(out, "%" PRId64, datum.number); break;
    case DATUM_TIME: write_time(datum, out); break;
    case DATUM_FLOAT:
    case DATUM_DOUBLE: write_real(datum, out); break;
    case DATUM_CHARACTER:
        unicode_append(out,
                       (datum.number & SURROGATE_MASK) == SURROGATE ? REPLACEMENT : (uint32_t)datum.number);
        break;
    case DATUM_STRING: text_decode_up_to(&datum.at, (Encoding)datum.number, SIZE_MAX, out); break;
    default: break;
    }
}
