/* Reads the events that an EventQuery asks for into their table, going by the chunk's metadata alone. */
#include "base/unicode.h"
#include "profile/loader.h"

static Text type_name_of(const Chunk *chunk, const Member *member) {
    return member->type ? type_name(&chunk->types, member->type) : text_of("");
}

static ColumnType column_type_of(const Chunk *chunk, const Member *member) {
    if (member->array || (!member->pooled && member->encoding == ENCODING_STRUCT)) {
        return COLUMN_OPAQUE;
    }
    if (member->pooled || member->encoding >= ENCODING_STRING) {
        return COLUMN_TEXT;
    }
    if (member->encoding == ENCODING_FLOAT || member->encoding == ENCODING_DOUBLE) {
        return COLUMN_REAL;
    }
    return text_is(type_name_of(chunk, member), "boolean") ? COLUMN_BOOLEAN : COLUMN_INTEGER;
}

static ColumnUnit column_unit_of(const Member *member) {
    switch (member->unit) {
    case UNIT_NONE: return COLUMN_UNIT_NONE;
    case UNIT_TICK_STAMP:
    case UNIT_EPOCH_MILLISECONDS: return COLUMN_UNIT_TIMESTAMP;
    case UNIT_BYTES: return COLUMN_UNIT_BYTES;
    case UNIT_BITS: return COLUMN_UNIT_BITS;
    case UNIT_FRACTION: return COLUMN_UNIT_FRACTION;
    default: return COLUMN_UNIT_NANOSECONDS;
    }
}

/* 1 for a unit that is no time, or that only the chunk's clock can convert. */
static int64_t nanoseconds_in(MemberUnit unit) {
    switch (unit) {
    case UNIT_MICROSECONDS: return MICROSECOND;
    case UNIT_MILLISECONDS:
    case UNIT_EPOCH_MILLISECONDS: return MILLISECOND;
    case UNIT_SECONDS: return SECOND;
    default: return 1;
    }
}

void bind_table(Loader *loader, const Chunk *chunk, const Type *type, Binding *binding) {
    Profile *profile = loader->profile;
    EventTable *table = binding->table = profile_event_table(profile, type_name(&chunk->types, type));
    memset(binding->columns, -1, sizeof binding->columns);
    for (int i = 0; table && table->query.with_fields && i < (int)MIN(type->member_count, MOST_BOUND_MEMBERS);
         i++) {
        const Member *member = &type->members[i];
        if (i != binding->start && i != binding->end && i != binding->duration && i != binding->thread &&
            i != binding->stack) {
            EventField field = {
                .name = profile_add_string(profile, interner_get(&chunk->types.names, member->name)),
                .type = column_type_of(chunk, member),
                .unit = column_unit_of(member),
                .is_per_second = member->is_per_second};
            field.jfr_type = profile_add_string(profile, type_name_of(chunk, member));
            binding->columns[i] = (int8_t)event_table_add_column(table, field);
        }
    }
    profile->failed |= table && table->failed;
}

/* JFR writes a negative number of fewer than 64 bits without extending its sign. The least and greatest longs
 * stand for "none" and "forever", and are kept. */
static int64_t integer_in(const Row *event, int position) {
    const Member *member = &event->type->members[position];
    Text type = type_name_of(event->chunk, member);
    uint64_t bits = row_number(event, position);
    unsigned width = text_is(type, "int") ? 32 : text_is(type, "short") ? 16 : text_is(type, "byte") ? 8 : 0;
    uint64_t sign = width && !member->is_unsigned ? UINT64_C(1) << (width - 1) : 0;
    int64_t number = (int64_t)(bits & sign ? bits | ~(sign - 1) : bits), scaled;
    if (number == INT64_MIN || number == INT64_MAX) {
        return number;
    }
    if (member->unit == UNIT_TICK_STAMP || member->unit == UNIT_TICK_SPAN) {
        return member->unit == UNIT_TICK_SPAN ? chunk_span(event->chunk, number)
                                              : (int64_t)chunk_time(event->chunk, bits);
    }
    return !__builtin_mul_overflow(number, nanoseconds_in(member->unit), &scaled) ? scaled
           : number < 0                                                           ? INT64_MIN
                                                                                  : INT64_MAX;
}

static double real_in(const Row *event, int position) {
    const Member *member = &event->type->members[position];
    uint64_t bits = row_number(event, position);
    float narrow;
    double wide;
    memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return (member->encoding == ENCODING_FLOAT ? narrow : wide) * (double)nanoseconds_in(member->unit);
}

static Text part_to_keep(Text text, const char *from) {
    const char *start = from ? memmem(text.data, text.size, from, strlen(from)) : text.data;
    text = text_after(text, start ? (size_t)(start - text.data) : text.size);
    return unicode_cut(text, from ? LONGEST_EXCERPT : LONGEST_COLUMN_TEXT);
}

static uint32_t string_in(Loader *loader, const Row *event, int position, const char *from) {
    Profile *profile = loader->profile;
    Text type = type_name_of(event->chunk, &event->type->members[position]);
    Row constant;
    bool is_constant = row_follow(event, position, &constant);
    if (is_constant && (text_is(type, "java.lang.Class") || text_is(type, "jdk.types.Method"))) {
        uint32_t site = text_is(type, "java.lang.Class")
                            ? constants_class(&loader->constants, event, position)
                            : constants_method(&loader->constants, event, position);
        return site ? profile_site(profile, site)->name : 0;
    }
    if (is_constant && text_is(type, "java.lang.Thread")) {
        return profile_thread(profile, constants_thread(&loader->constants, event, position)).name;
    }
    Buffer text = {0};
    int name = is_constant ? row_find(&constant, "name") : -1;
    row_text(name < 0 ? event : &constant, name < 0 ? position : name, &text);
    Text kept = part_to_keep(buffer_text(&text), from);
    uint32_t string = kept.size ? profile_add_string(profile, kept) : 0;
    profile->failed |= text.failed;
    buffer_free(&text);
    return string;
}

static EventValue value_in(Loader *loader, const Row *event, int position, const EventTable *table,
                           int column) {
    EventValue value = {0};
    switch (event_table_column(table, (size_t)column)->field.type) {
    case COLUMN_INTEGER: value.integer = integer_in(event, position); break;
    case COLUMN_BOOLEAN: value.integer = row_number(event, position) != 0; break;
    case COLUMN_REAL: value.real = real_in(event, position); break;
    case COLUMN_TEXT: value.string = string_in(loader, event, position, table->query.text_from); break;
    case COLUMN_OPAQUE: break;
    }
    return value;
}

/* A duration without a unit is in ticks. Format 0.9 has an end in place of a duration. */
static TimeRange time_range_in(const Binding *binding, const Row *event) {
    uint64_t start = MIN(time_of(binding, event), INT64_MAX), ticks = row_number(event, binding->duration);
    if (binding->duration < 0 && binding->end >= 0 && chunk_is_legacy(event->chunk)) {
        ticks = row_number(event, binding->end) - row_number(event, binding->start);
    }
    bool has_unit = binding->duration >= 0 && event->type->members[binding->duration].unit != UNIT_NONE;
    int64_t length = has_unit ? integer_in(event, binding->duration) : chunk_span(event->chunk, (int64_t)ticks);
    return (TimeRange){start, start + (uint64_t)MAX(length, 0)};
}

void take_table_row(Loader *loader, const Binding *binding, const Row *event) {
    EventTable *table = binding->table;
    TimeRange window = loader->profile->window.range;
    EventRow row = {.time = time_range_in(binding, event)};
    if (row.time.end < window.start || row.time.start > window.end) {
        return;
    }
    bool has_room = event_table_count(table) < table->query.most_rows;
    if (has_room && table->query.with_threads) {
        row.thread = constants_thread(&loader->constants, event, binding->thread);
    }
    if (has_room && table->query.with_stacks && row_number(event, binding->stack)) {
        row.stack = constants_stack(&loader->constants, event, binding->stack, (StackEdits){0});
    }
    bool is_added = event_table_add_row(table, row);
    for (int i = 0; is_added && i < MOST_BOUND_MEMBERS; i++) {
        int column = (int)binding->columns[i];
        if (column >= 0) {
            event_table_set(table, column, value_in(loader, event, i, table, column));
        }
    }
    loader->profile->failed |= table->failed;
}
