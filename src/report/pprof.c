/* pprof's profile.proto. Its fields may come in any order, so the samples go out first, and their tables after.
 */
#include "report/protobuf.h"
#include "report/report.h"

enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, TIME = 9, DURATION, PERIOD_TYPE, PERIOD };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LOCATION_ID = 1, LOCATION_LINE = 4 };

static void write_label(Dictionary *dictionary, const char *key, uint32_t value, Buffer *sample) {
    if (value) {
        uint64_t key_index = dictionary_string(dictionary, text_of(key));
        uint64_t value_index = dictionary_string(dictionary, profile_string(dictionary->profile, value));
        proto_numbers(sample, SAMPLE_LABEL, 2, (uint64_t[]){key_index, value_index});
    }
}

static void write_samples(Dictionary *dictionary, const Series *series, bool with_totals, Sink *out) {
    Buffer sample = {0}, list = {0};
    for (uint32_t number = 1; number <= interner_count(&series->buckets); number++) {
        const Bucket *bucket = INTERNED(&series->buckets, Bucket, number);
        dictionary_stack(dictionary, bucket->stack, &list);
        proto_message(&sample, SAMPLE_LOCATIONS, &list);
        proto_varint(&list, series_weight(series, number).count);
        if (with_totals) {
            proto_varint(&list, series_weight(series, number).total);
        }
        proto_message(&sample, SAMPLE_VALUES, &list);
        ProfileThread thread = profile_thread(dictionary->profile, bucket->thread);
        SpanLabel span = profile_span_label(dictionary->profile, thread.span);
        write_label(dictionary, "thread", thread.name, &sample);
        write_label(dictionary, "span_name", span.name, &sample);
        write_label(dictionary, "trace_id", span.trace_id, &sample);
        write_label(dictionary, "span_id", span.span_id, &sample);
        proto_message(&out->text, SAMPLE, &sample);
        sink_spill(out);
    }
    buffer_free(&sample);
    buffer_free(&list);
}

static void write_tables(const Dictionary *dictionary, Sink *out) {
    Buffer message = {0};
    for (uint32_t id = 1; id <= interner_count(&dictionary->locations); id++) {
        const DictionaryLocation *location = INTERNED(&dictionary->locations, DictionaryLocation, id);
        proto_number(&message, LOCATION_ID, id);
        proto_numbers(&message, LOCATION_LINE, 2, (uint64_t[]){location->function, location->line});
        proto_message(&out->text, LOCATION, &message);
    }
    /* With no system name, pprof does not try to demangle a name, which would cut off Java's `<init>`. */
    for (uint32_t id = 1; id <= interner_count(&dictionary->functions); id++) {
        const DictionaryFunction *function = INTERNED(&dictionary->functions, DictionaryFunction, id);
        proto_numbers(&out->text, FUNCTION, 4, (uint64_t[]){id, function->name, 0, function->library});
    }
    for (uint32_t number = 1; number <= interner_count(&dictionary->strings); number++) {
        proto_bytes(&out->text, STRING, interner_get(&dictionary->strings, number));
        sink_spill(out);
    }
    buffer_free(&message);
}

void pprof_write(const Profile *profile, const Series *series, Sink *out) {
    Dictionary dictionary = dictionary_for(profile);
    Weight sum = series->sum;
    bool with_totals = series_goes_by_total(series);
    dictionary_value_type(&dictionary, series, false, SAMPLE_TYPE, &out->text);
    if (with_totals) {
        dictionary_value_type(&dictionary, series, true, SAMPLE_TYPE, &out->text);
        dictionary_value_type(&dictionary, series, true, PERIOD_TYPE, &out->text);
        proto_number(&out->text, PERIOD, series->kind->by_clock ? sum.total / sum.count : 0);
    }
    proto_number(&out->text, TIME, profile_time_range(profile).start);
    proto_number(&out->text, DURATION, profile_duration(profile));
    write_samples(&dictionary, series, with_totals, out);
    write_tables(&dictionary, out);
    out->text.failed |= dictionary.failed;
    dictionary_free(&dictionary);
}
