/* The metadata of formats 1.0 to 2.1: a list of strings, then a tree of elements that refer to them. */
#include "jfr/text.h"
#include "jfr/types.h"

enum { MOST_STRINGS = 1000000 };

typedef struct {
    Types *types;
    Cursor in;
    Interner strings;
    Buffer numbers; /* uint32_t: where each string of the list is in `strings` */
    Buffer scratch;
} MetadataParser;

typedef struct {
    Text name, id, class, super_type, constant_pool, dimension, value, simple_type;
} Attributes;

static Text next_string(MetadataParser *parser) {
    uint64_t index = cursor_varint(&parser->in);
    if (index >= BUFFER_COUNT(&parser->numbers, uint32_t)) {
        cursor_fail(&parser->in);
        return text_of("");
    }
    return interner_get(&parser->strings, BUFFER_ITEMS(&parser->numbers, uint32_t)[index]);
}

static uint64_t decimal(Text text) {
    uint64_t number = 0;
    for (size_t i = 0; i < text.size && i < 20; i++) {
        number = 10 * number + (uint8_t)(text.data[i] - '0');
    }
    return number;
}

static Attributes read_attributes(MetadataParser *parser) {
    static const char *const keys[] = {"name",         "id",        "class", "superType",
                                       "constantPool", "dimension", "value", "simpleType"};
    Text values[COUNT_OF(keys)];
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        values[i] = text_of("");
    }
    for (uint64_t left = cursor_varint(&parser->in); left > 0 && !parser->in.failed; left--) {
        Text key = next_string(parser);
        Text value = next_string(parser);
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            values[i] = text_is(key, keys[i]) ? value : values[i];
        }
    }
    return (Attributes){values[0], values[1], values[2], values[3], values[4], values[5], values[6], values[7]};
}

/* JDK 9 and 10 had their own prefixes. */
static Text modern_name(Text name, Buffer *scratch) {
    static const char *const prefixes[][2] = {{"com.oracle.jdk.", "jdk."},
                                              {"com.oracle.jfr.types.", "jdk.types."}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(name, prefixes[i][0])) {
            buffer_clear(scratch);
            buffer_append_text(scratch, text_of(prefixes[i][1]));
            buffer_append_text(scratch, text_after(name, strlen(prefixes[i][0])));
            return buffer_text(scratch);
        }
    }
    return name;
}

static void add_class(MetadataParser *parser, const Attributes *attributes) {
    static const struct {
        const char *name;
        Encoding encoding;
    } primitives[] = {
        {"boolean", ENCODING_8},    {"byte", ENCODING_8},        {"char", ENCODING_VARINT},
        {"short", ENCODING_VARINT}, {"int", ENCODING_VARINT},    {"long", ENCODING_VARINT},
        {"float", ENCODING_FLOAT},  {"double", ENCODING_DOUBLE}, {"java.lang.String", ENCODING_STRING},
    };
    Type *type =
        types_add(parser->types, decimal(attributes->id), modern_name(attributes->name, &parser->scratch));
    if (type) {
        type->is_event = text_is(attributes->super_type, "jdk.jfr.Event");
        type->is_simple = text_is(attributes->simple_type, "true");
        type->key_encoding = ENCODING_VARINT;
        for (size_t i = 0; i < COUNT_OF(primitives); i++) {
            type->encoding =
                text_is(attributes->name, primitives[i].name) ? primitives[i].encoding : type->encoding;
        }
    }
}

static Member *add_field(MetadataParser *parser, const Attributes *attributes) {
    bool pooled = text_is(attributes->constant_pool, "true");
    Member member = {
        .encoding = pooled ? ENCODING_VARINT : ENCODING_STRUCT,
        .pooled = pooled,
        .array = decimal(attributes->dimension) > 0,
        .type_id = decimal(attributes->class),
    };
    return types_add_member(parser->types, attributes->name, member);
}

/* An annotation's class may be declared after its use, so the use is noted here and resolved at the end. */
typedef struct {
    size_t member;
    size_t event; /* for an annotation of an event type, its position from 1; else 0 */
    uint64_t annotation;
    Text value; /* in the parser's strings */
} AnnotationUse;

/* Units are in capitals, or have no value. This passes over labels and descriptions, which are far more. */
static bool may_be_unit(Text value) {
    return value.size < 2 || (value.data[1] >= 'A' && value.data[1] <= 'Z');
}

typedef enum { IN_OTHER, IN_EVENT, IN_FIELD } Parent;

static void read_element(MetadataParser *parser, unsigned depth, Parent parent, Buffer *annotations) {
    Text kind = next_string(parser);
    Attributes attributes = read_attributes(parser);
    Parent self = IN_OTHER;
    if (text_is(kind, "class")) {
        add_class(parser, &attributes);
        self = text_is(attributes.super_type, "jdk.jfr.Event") && !parser->types->failed ? IN_EVENT : IN_OTHER;
    } else if (text_is(kind, "field")) {
        self = add_field(parser, &attributes) ? IN_FIELD : IN_OTHER;
    } else if (parent == IN_FIELD ? may_be_unit(attributes.value)
                                  : parent == IN_EVENT && attributes.value.size) {
        AnnotationUse note = {BUFFER_COUNT(&parser->types->members, Member) - 1,
                              parent == IN_EVENT ? types_count(parser->types) : 0, decimal(attributes.class),
                              attributes.value};
        buffer_append(annotations, &note, sizeof note);
    }
    if (depth > MOST_NESTING) {
        cursor_fail(&parser->in);
    }
    for (uint64_t left = cursor_varint(&parser->in); left > 0 && !parser->in.failed; left--) {
        read_element(parser, depth + 1, self, annotations);
    }
}

static MemberUnit unit_of(Text annotation, Text value) {
    if (text_is(annotation, "jdk.jfr.Timestamp")) {
        return text_is(value, "TICKS")                      ? UNIT_TICK_STAMP
               : text_is(value, "MILLISECONDS_SINCE_EPOCH") ? UNIT_EPOCH_MILLISECONDS
                                                            : UNIT_NONE;
    }
    if (text_is(annotation, "jdk.jfr.Timespan")) {
        return text_is(value, "TICKS")          ? UNIT_TICK_SPAN
               : text_is(value, "NANOSECONDS")  ? UNIT_NANOSECONDS
               : text_is(value, "MICROSECONDS") ? UNIT_MICROSECONDS
               : text_is(value, "MILLISECONDS") ? UNIT_MILLISECONDS
               : text_is(value, "SECONDS")      ? UNIT_SECONDS
                                                : UNIT_NONE;
    }
    if (text_is(annotation, "jdk.jfr.DataAmount")) {
        return text_is(value, "BITS") ? UNIT_BITS : UNIT_BYTES;
    }
    return text_is(annotation, "jdk.jfr.Percentage") ? UNIT_FRACTION : UNIT_NONE;
}

static void apply_annotations(Types *types, const Buffer *notes) {
    for (size_t i = 0; i < BUFFER_COUNT(notes, AnnotationUse); i++) {
        AnnotationUse note = BUFFER_ITEMS(notes, AnnotationUse)[i];
        const Type *annotation = types_find(types, note.annotation);
        Text name = annotation ? type_name(types, annotation) : text_of("");
        if (note.event) {
            Type *event = types_at(types, note.event - 1);
            event->label =
                text_is(name, "jdk.jfr.Label") ? interner_add_text(&types->names, note.value) : event->label;
            continue;
        }
        Member *member = BUFFER_ITEMS(&types->members, Member) + note.member;
        MemberUnit unit = unit_of(name, note.value);
        member->unit = unit ? unit : member->unit;
        member->is_unsigned |= text_is(name, "jdk.jfr.Unsigned");
        member->is_per_second |= text_is(name, "jdk.jfr.Frequency");
    }
}

/* These all come as varints or bytes, so only the name of their type tells them apart. */
static void describe_primitives(Types *types) {
    for (size_t i = 0; i < BUFFER_COUNT(&types->members, Member); i++) {
        Member *member = BUFFER_ITEMS(&types->members, Member) + i;
        Text name = member->type ? type_name(types, member->type) : text_of("");
        member->is_boolean = text_is(name, "boolean");
        member->is_character = text_is(name, "char");
        member->width = text_is(name, "int") ? 32 : text_is(name, "short") ? 16 : text_is(name, "byte") ? 8 : 0;
    }
}

static void read_strings(MetadataParser *parser) {
    uint64_t count = cursor_varint(&parser->in);
    if (count > MOST_STRINGS) {
        cursor_fail(&parser->in);
    }
    for (; count > 0 && !parser->in.failed; count--) {
        buffer_clear(&parser->scratch);
        text_decode(&parser->in, ENCODING_STRING, &parser->scratch);
        uint32_t number = interner_add_text(&parser->strings, buffer_text(&parser->scratch));
        buffer_append(&parser->numbers, &number, sizeof number);
        if (!number) {
            cursor_fail(&parser->in);
        }
    }
}

bool types_read(Types *types, Cursor body, Error *error) {
    MetadataParser parser = {.types = types, .in = body};
    Buffer annotations = {0};
    for (int start_duration_and_id = 0; start_duration_and_id < 3; start_duration_and_id++) {
        cursor_varint(&parser.in);
    }
    read_strings(&parser);
    read_element(&parser, 0, IN_OTHER, &annotations);
    apply_annotations(types, &annotations);
    interner_free(&parser.strings);
    buffer_free(&parser.numbers);
    buffer_free(&parser.scratch);
    buffer_free(&annotations);
    bool read = (!parser.in.failed || fail(error, "its metadata is damaged")) && types_link(types, error);
    describe_primitives(types);
    return read;
}
