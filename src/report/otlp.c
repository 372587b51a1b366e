/* OpenTelemetry's ProfilesData, v1development as of proto 1.10, which is also the body of an export request.
 * Entry 0 of each table is empty, and stands for "none". */
#include "report/otlp.h"

#include "base/hash.h"
#include "report/protobuf.h"
#include "report/report.h"

enum { DATA_RESOURCE_PROFILES = 1, DATA_DICTIONARY, RESOURCE_SCOPE_PROFILES = 2, SCOPE = 1, SCOPE_PROFILES };
enum { RESOURCE = 1, RESOURCE_ATTRIBUTES = 1 };
enum { SAMPLE_TYPE = 1, SAMPLES, TIME, DURATION, PERIOD_TYPE, PERIOD, PROFILE_ID };
enum { SAMPLE_STACK = 1, SAMPLE_ATTRIBUTES, SAMPLE_LINK, SAMPLE_VALUES };
enum { LINK_TRACE_ID = 1, LINK_SPAN_ID };
enum { MAPPINGS = 1, LOCATIONS, FUNCTIONS, LINKS, STRINGS, ATTRIBUTES, STACKS };
enum { LOCATION_LINES = 3, STACK_LOCATIONS = 1, ATTRIBUTE_KEY = 1, ATTRIBUTE_VALUE, VALUE_STRING = 1 };

enum { THREAD_NAME, SPAN_NAME };
static const char *const attribute_keys[] = {"thread.name", "span.name"};

typedef struct {
    uint32_t key, value; /* in attribute_keys, and one of the profile's strings */
} OtlpAttribute;

typedef struct {
    uint8_t trace_id[16], span_id[8];
} OtlpLink;

typedef struct {
    Dictionary dictionary;
    Interner stacks; /* their packed locations */
    Interner attributes, links;
    Buffer message, part;
} OtlpEncoder;

static void add_attribute(OtlpEncoder *encoder, OtlpAttribute attribute) {
    if (attribute.value) {
        proto_varint(&encoder->part, interner_add(&encoder->attributes, &attribute, sizeof attribute));
    }
}

static bool parse_id(Text text, uint8_t *bytes, size_t size) {
    static const char digits[] = "0123456789abcdef";
    uint8_t parsed[sizeof(OtlpLink)] = {0};
    for (size_t i = 0; i < text.size && text.size == 2 * size; i++) {
        const char *digit = memchr(digits, text.data[i] | 0x20, sizeof digits - 1);
        if (!digit) {
            return false;
        }
        parsed[i / 2] = (uint8_t)(parsed[i / 2] << 4 | (digit - digits));
    }
    memcpy(bytes, parsed, size);
    return text.size == 2 * size;
}

/* A link needs a trace id as W3C has it. Without a span id, that part is zero. */
static uint32_t add_link(OtlpEncoder *encoder, SpanLabel span) {
    const Profile *profile = encoder->dictionary.profile;
    OtlpLink link = {{0}, {0}};
    parse_id(profile_string(profile, span.span_id), link.span_id, sizeof link.span_id);
    return parse_id(profile_string(profile, span.trace_id), link.trace_id, sizeof link.trace_id)
               ? interner_add(&encoder->links, &link, sizeof link)
               : 0;
}

static void write_sample(OtlpEncoder *encoder, const Bucket *bucket, uint64_t value, Buffer *out) {
    const Profile *profile = encoder->dictionary.profile;
    dictionary_stack(&encoder->dictionary, bucket->stack, &encoder->part);
    uint32_t stack = interner_add_text(&encoder->stacks, buffer_text(&encoder->part));
    out->failed |= !stack || encoder->part.failed;
    buffer_clear(&encoder->part);
    proto_number(&encoder->message, SAMPLE_STACK, stack);
    ProfileThread thread = profile_thread(profile, bucket->thread);
    SpanLabel span = profile_span_label(profile, thread.span);
    add_attribute(encoder, (OtlpAttribute){THREAD_NAME, thread.name});
    add_attribute(encoder, (OtlpAttribute){SPAN_NAME, span.name});
    if (encoder->part.size) {
        proto_message(&encoder->message, SAMPLE_ATTRIBUTES, &encoder->part);
    }
    proto_number(&encoder->message, SAMPLE_LINK, add_link(encoder, span));
    proto_varint(&encoder->part, value);
    proto_message(&encoder->message, SAMPLE_VALUES, &encoder->part);
    proto_message(out, SAMPLES, &encoder->message);
}

/* Pyroscope names a profile by the type of its period, and refuses one whose period is 0. Totals that are
 * scaled already have a period of 1. */
static void write_period(OtlpEncoder *encoder, const Series *series, Buffer *out) {
    Dictionary *dictionary = &encoder->dictionary;
    if (series_goes_by_total(series) && series->kind->by_clock) {
        dictionary_value_type(dictionary, series, true, PERIOD_TYPE, out);
        proto_number(out, PERIOD, series->sum.total / series->sum.count);
        return;
    }
    uint64_t type = dictionary_string(dictionary, text_of(series->kind->export.period_type));
    uint64_t unit =
        dictionary_string(dictionary, text_of(series->kind->unit == QUANTITY_SIZE ? "bytes" : "count"));
    proto_numbers(out, PERIOD_TYPE, 2, (uint64_t[]){type, unit});
    proto_number(out, PERIOD, series->counted_period ? series->counted_period : 1);
}

/* An OTLP profile has one type of value. Samples that are an interval apart and weigh the same are given as
 * counts, with that interval as the period. Others are given as totals. */
static void write_profile(OtlpEncoder *encoder, OtlpPart part, Buffer *out) {
    const Profile *profile = encoder->dictionary.profile;
    const Series *series = part.series;
    bool total = series_goes_by_total(series) &&
                 (part.total || !series->kind->by_clock || !series_common_weight(series));
    dictionary_value_type(&encoder->dictionary, series, total, SAMPLE_TYPE, out);
    for (uint32_t number = part.skipped + 1; number <= part.skipped + part.count; number++) {
        Weight weight = series_weight(series, number);
        write_sample(encoder, INTERNED(&series->buckets, Bucket, number), total ? weight.total : weight.count,
                     out);
    }
    proto_fixed64(out, TIME, part.time);
    proto_number(out, DURATION, profile_duration(profile));
    write_period(encoder, series, out);
    uint64_t hash = hash_bytes(buffer_text(out).data, out->size);
    uint64_t identity[] = {hash, hash_word(hash, hash_bytes(part.resource.data, part.resource.size))};
    proto_bytes(out, PROFILE_ID, (Text){(const char *)identity, sizeof identity});
}

static void write_dictionary(OtlpEncoder *encoder, Buffer *out) {
    Dictionary *dictionary = &encoder->dictionary;
    for (unsigned table = MAPPINGS; table <= STACKS; table++) {
        if (table != STRINGS) {
            proto_bytes(out, table, text_of(""));
        }
    }
    for (uint32_t i = 1; i <= interner_count(&dictionary->locations); i++) {
        const DictionaryLocation *location = INTERNED(&dictionary->locations, DictionaryLocation, i);
        proto_numbers(&encoder->message, LOCATION_LINES, 2, (uint64_t[]){location->function, location->line});
        proto_message(out, LOCATIONS, &encoder->message);
    }
    for (uint32_t i = 1; i <= interner_count(&dictionary->functions); i++) {
        const DictionaryFunction *function = INTERNED(&dictionary->functions, DictionaryFunction, i);
        proto_numbers(out, FUNCTIONS, 3, (uint64_t[]){function->name, 0, function->library});
    }
    for (uint32_t i = 1; i <= interner_count(&encoder->links); i++) {
        const OtlpLink *link = INTERNED(&encoder->links, OtlpLink, i);
        proto_bytes(&encoder->message, LINK_TRACE_ID,
                    (Text){(const char *)link->trace_id, sizeof link->trace_id});
        proto_bytes(&encoder->message, LINK_SPAN_ID, (Text){(const char *)link->span_id, sizeof link->span_id});
        proto_message(out, LINKS, &encoder->message);
    }
    for (uint32_t i = 1; i <= interner_count(&encoder->attributes); i++) {
        OtlpAttribute attribute = *INTERNED(&encoder->attributes, OtlpAttribute, i);
        proto_number(&encoder->message, ATTRIBUTE_KEY,
                     dictionary_string(dictionary, text_of(attribute_keys[attribute.key])));
        proto_bytes(&encoder->part, VALUE_STRING, profile_string(dictionary->profile, attribute.value));
        proto_message(&encoder->message, ATTRIBUTE_VALUE, &encoder->part);
        proto_message(out, ATTRIBUTES, &encoder->message);
    }
    for (uint32_t i = 1; i <= interner_count(&encoder->stacks); i++) {
        proto_bytes(&encoder->message, STACK_LOCATIONS, interner_get(&encoder->stacks, i));
        proto_message(out, STACKS, &encoder->message);
    }
    for (uint32_t i = 1; i <= interner_count(&dictionary->strings); i++) {
        proto_bytes(out, STRINGS, interner_get(&dictionary->strings, i));
    }
}

void otlp_add_attribute(Buffer *resource, Text key, Text value) {
    Buffer attribute = {0}, any = {0};
    proto_bytes(&attribute, ATTRIBUTE_KEY, key);
    proto_bytes(&any, VALUE_STRING, value);
    proto_message(&attribute, ATTRIBUTE_VALUE, &any);
    proto_message(resource, RESOURCE_ATTRIBUTES, &attribute);
    buffer_free(&attribute);
    buffer_free(&any);
}

void otlp_write_part(const Profile *profile, OtlpPart part, Buffer *out) {
    OtlpEncoder encoder = {.dictionary = dictionary_for(profile)};
    Buffer inner = {0}, outer = {0};
    proto_bytes(&inner, 1, text_of("jplumb"));
    proto_bytes(&inner, 2, text_of(JPLUMB_VERSION));
    proto_message(&outer, SCOPE, &inner);
    write_profile(&encoder, part, &inner);
    proto_message(&outer, SCOPE_PROFILES, &inner);
    proto_bytes(&inner, RESOURCE, part.resource);
    proto_message(&inner, RESOURCE_SCOPE_PROFILES, &outer);
    proto_message(out, DATA_RESOURCE_PROFILES, &inner);
    write_dictionary(&encoder, &inner);
    proto_message(out, DATA_DICTIONARY, &inner);
    out->failed |= encoder.dictionary.failed;

    dictionary_free(&encoder.dictionary);
    interner_free(&encoder.stacks);
    interner_free(&encoder.attributes);
    interner_free(&encoder.links);
    Buffer *buffers[] = {&encoder.message, &encoder.part, &inner, &outer};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffer_free(buffers[i]);
    }
}

void otlp_write(const Profile *profile, const Series *series, Sink *out) {
    OtlpPart whole = {.series = series,
                      .count = interner_count(&series->buckets),
                      .time = profile_time_range(profile).start,
                      .total = profile->options->total,
                      .resource = text_of("")};
    otlp_write_part(profile, whole, &out->text);
}
