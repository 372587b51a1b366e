#include "report/protobuf.h"

enum { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES };

void proto_varint(Buffer *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        buffer_append_byte(out, (uint8_t)(value | 0x80));
    }
    buffer_append_byte(out, (uint8_t)value);
}

void proto_number(Buffer *out, unsigned field, uint64_t value) {
    if (value) {
        proto_varint(out, field << 3 | WIRE_VARINT);
        proto_varint(out, value);
    }
}

void proto_fixed64(Buffer *out, unsigned field, uint64_t value) {
    proto_varint(out, field << 3 | WIRE_FIXED64);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        buffer_append_byte(out, (uint8_t)(value >> shift));
    }
}

void proto_bytes(Buffer *out, unsigned field, Text bytes) {
    proto_varint(out, field << 3 | WIRE_BYTES);
    proto_varint(out, bytes.size);
    buffer_append_text(out, bytes);
}

void proto_message(Buffer *out, unsigned field, Buffer *message) {
    proto_bytes(out, field, buffer_text(message));
    out->failed |= message->failed;
    buffer_clear(message);
}

void proto_numbers(Buffer *out, unsigned field, size_t count, const uint64_t *numbers) {
    Buffer message = {0};
    for (unsigned i = 0; i < count; i++) {
        proto_number(&message, i + 1, numbers[i]);
    }
    proto_message(out, field, &message);
    buffer_free(&message);
}

Dictionary dictionary_for(const Profile *profile) {
    Dictionary dictionary = {.profile = profile};
    dictionary_string(&dictionary, text_of(""));
    dictionary.failed |=
        !buffer_extend(&dictionary.of_sites, (interner_count(&profile->sites) + 1) * sizeof(uint32_t));
    return dictionary;
}

static uint32_t add(Dictionary *dictionary, Interner *interner, const void *value, size_t size) {
    uint32_t number = interner_add(interner, value, size);
    dictionary->failed |= !number;
    return number;
}

uint32_t dictionary_string(Dictionary *dictionary, Text text) {
    return add(dictionary, &dictionary->strings, text.data, text.size) - 1;
}

static uint32_t add_location(Dictionary *dictionary, const Site *site) {
    DictionaryFunction function = {
        dictionary_string(dictionary, profile_string(dictionary->profile, site->name)),
        dictionary_string(dictionary, profile_string(dictionary->profile, site->library))};
    DictionaryLocation location = {add(dictionary, &dictionary->functions, &function, sizeof function),
                                   site->line};
    return add(dictionary, &dictionary->locations, &location, sizeof location);
}

void dictionary_stack(Dictionary *dictionary, uint32_t number, Buffer *out) {
    Numbers stack = numbers_in(&dictionary->profile->stacks, number);
    for (size_t i = 0; i < stack.count && !dictionary->failed; i++) {
        uint32_t *location = BUFFER_ITEMS(&dictionary->of_sites, uint32_t) + stack.items[i];
        *location =
            *location ? *location : add_location(dictionary, profile_site(dictionary->profile, stack.items[i]));
        proto_varint(out, *location);
    }
}

void dictionary_value_type(Dictionary *dictionary, const Series *series, bool total, unsigned field,
                           Buffer *out) {
    const Kind *kind = series->kind;
    const char *unit = !total || kind->unit == QUANTITY_COUNT ? "count"
                       : kind->unit == QUANTITY_SIZE          ? "bytes"
                                                              : "nanoseconds";
    uint64_t type =
        dictionary_string(dictionary, text_of(total ? kind->export.total_type : kind->export.count_type));
    proto_numbers(out, field, 2, (uint64_t[]){type, dictionary_string(dictionary, text_of(unit))});
}

void dictionary_free(Dictionary *dictionary) {
    interner_free(&dictionary->strings);
    interner_free(&dictionary->functions);
    interner_free(&dictionary->locations);
    buffer_free(&dictionary->of_sites);
}
