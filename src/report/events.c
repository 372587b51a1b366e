#include "report/events.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/min_max.h"
#include "jfr/row.h"
#include "jfr/type_names.h"

enum { MOST_NAMES = 100000, LONGEST_NAME = 1000 };

typedef struct {
    uint32_t name, label;
    uint64_t count;
    bool has_stacks;
} Tally;

/* What to do with the events of one type in one chunk. */
typedef struct {
    uint32_t name; /* 0 if they are not wanted */
    int start, stack;
} TypeUse;

void event_printer_init(EventPrinter *printer, EventRequest request, Sink *out, Warnings *warnings) {
    *printer = (EventPrinter){request,
                              out,
                              warnings,
                              .json.most_frames = request.most_frames,
                              .grid = {out, request.format == EVENTS_AS_CSV, .rows = 0},
                              .columns = {&printer->grid, &printer->json, .has_others = false}};
}

bool event_printer_is_done(const EventPrinter *printer) {
    return *printer->out->error.text || printer->out->text.failed ||
           (printer->request.most_rows && printer->printed >= printer->request.most_rows);
}

static Tally *tally_of(const EventPrinter *printer, uint32_t name) {
    return BUFFER_ITEMS(&printer->tallies, Tally) + name - 1;
}

static uint32_t add_bounded(Interner *texts, Text text) {
    return interner_add(texts, text.data, MIN(text.size, LONGEST_NAME));
}

/* Returns the number of its name, or 0. */
static uint32_t note_type(EventPrinter *printer, const Types *types, const Type *type) {
    if (interner_count(&printer->names) >= MOST_NAMES) {
        warn(printer->warnings, "there are more than %d types of event; later chunks are left out", MOST_NAMES);
        return 0;
    }
    uint32_t name = add_bounded(&printer->names, type_name(types, type));
    if (name > BUFFER_COUNT(&printer->tallies, Tally)) {
        Tally tally = {
            name,
            add_bounded(&printer->labels, type->label ? interner_get(&types->names, type->label) : text_of("")),
            .count = 0};
        buffer_append(&printer->tallies, &tally, sizeof tally);
        printer->tallies.failed |= !tally.label;
    }
    printer->out->text.failed |= !name || printer->tallies.failed;
    return printer->tallies.failed ? 0 : name;
}

static bool matches_pattern(Text name, const char *pattern, Buffer *scratch) {
    buffer_clear(scratch);
    buffer_printf(scratch, "%.*s", (int)name.size, name.data);
    const char *whole = buffer_text(scratch).data, *dot = strrchr(whole, '.');
    return fnmatch(pattern, whole, FNM_CASEFOLD) == 0 || (dot && fnmatch(pattern, dot + 1, FNM_CASEFOLD) == 0);
}

/* Marks the types that one of the names or patterns asks for. An exact name asks for no other type. */
static void mark_wanted(const char *typed, const Types *types, TypeUse *uses) {
    Buffer scratch = {0};
    const Type *best = types_matching(types, typed);
    bool is_exact = best && text_is(type_name(types, best), typed), is_pattern = strchr(typed, '*');
    for (size_t i = 0; i < types_count(types); i++) {
        Text name = type_name(types, types_at(types, i));
        uses[i].name |= is_exact     ? text_is(name, typed)
                        : is_pattern ? matches_pattern(name, typed, &scratch)
                                     : type_name_matches(name, typed);
    }
    buffer_free(&scratch);
}

static void bind_types(EventPrinter *printer, const Chunk *chunk, TypeUse *uses) {
    const Types *types = &chunk->types;
    Buffer item = {0};
    for (const char *rest = printer->request.types; rest && *rest; rest += *rest == ',') {
        rest += strspn(rest, " ");
        buffer_clear(&item);
        buffer_printf(&item, "%.*s", (int)strcspn(rest, ","), rest);
        mark_wanted(buffer_text(&item).data, types, uses);
        rest += strcspn(rest, ",");
    }
    buffer_free(&item);
    for (size_t i = 0; i < types_count(types); i++) {
        const Type *type = types_at(types, i);
        uint32_t name = type->is_event ? note_type(printer, types, type) : 0;
        uses[i] =
            (TypeUse){uses[i].name || !printer->request.types ? name : 0,
                      types_member(types, type, "startTime|endTime"), types_member(types, type, "stackTrace")};
        if (uses[i].name && !printer->has_match && printer->request.types) {
            event_columns_bind(&printer->columns, chunk, type); /* for the heading, if no event comes */
        }
        printer->has_match |= uses[i].name != 0;
    }
}

/* `bound` is the type that the columns were last bound to in this chunk. */
static void print(EventPrinter *printer, const Chunk *chunk, EventRecord event, uint32_t name,
                  const Type **bound) {
    if (printer->request.format == EVENTS_AS_JSON) {
        event_json_write(&printer->json, chunk, event, &printer->out->text);
        sink_spill(printer->out);
    } else if (printer->shown && printer->shown != name) {
        return;
    } else {
        if (*bound != event.type) {
            event_columns_bind(&printer->columns, chunk, *bound = event.type);
        }
        printer->shown = name;
        event_columns_write(&printer->columns, chunk, event);
    }
    printer->printed++;
}

static void read_events(EventPrinter *printer, const Chunk *chunk, const TypeUse *uses) {
    const Type *bound = NULL;
    TimeRange range = printer->request.range;
    EventRecord event;
    for (Cursor records = chunk->records;
         !event_printer_is_done(printer) && chunk_next_event(chunk, &records, &event);) {
        TypeUse use = uses[event.type - types_at(&chunk->types, 0)];
        Cursor body = event.body;
        Row row;
        if (!use.name) {
            continue;
        }
        if (!row_read(&row, chunk, event.type, &body)) {
            printer->damaged++;
            continue;
        }
        uint64_t start = chunk_time(chunk, row_number(&row, use.start));
        if (start < range.start || start > range.end) {
            continue;
        }
        Tally *tally = tally_of(printer, use.name);
        tally->count++;
        tally->has_stacks = tally->has_stacks || row_follow(&row, use.stack, &(Row){0});
        if (printer->request.types) {
            print(printer, chunk, event, use.name, &bound);
        }
    }
}

bool event_printer_add_chunk(void *state, const Chunk *chunk, Error *error) {
    EventPrinter *printer = state;
    Buffer memory = {0};
    TypeUse *uses = buffer_extend(&memory, (types_count(&chunk->types) + 1) * sizeof *uses);
    if (uses) {
        event_json_reset(&printer->json);
        bind_types(printer, chunk, uses);
        read_events(printer, chunk, uses);
    }
    buffer_free(&memory);
    return uses ? !event_printer_is_done(printer) : fail(error, "out of memory");
}

static int most_events_first(const void *left, const void *right, void *names) {
    const Tally *a = left, *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1)
                                : text_compare(interner_get(names, a->name), interner_get(names, b->name));
}

static void list_type(EventPrinter *printer, const Tally *tally) {
    Text name = interner_get(&printer->names, tally->name),
         label = interner_get(&printer->labels, tally->label);
    Grid *grid = &printer->grid;
    if (printer->request.format == EVENTS_AS_JSON) {
        JsonWriter json = {.out = &printer->out->text};
        json_begin_object(&json, NULL);
        json_uint(&json, "count", tally->count);
        json_text(&json, "eventType", name);
        json_bool(&json, "stacks", tally->has_stacks);
        json_text(&json, "label", label);
        json_end_object(&json);
        buffer_append_byte(json.out, '\n');
        sink_spill(printer->out);
        return;
    }
    static const char *const headings[][4] = {{"Count", "Type", "Stacks", "Label"},
                                              {"count", "eventType", "stacks", "label"}};
    static const char *const answers[][2] = {{"", "yes"}, {"false", "true"}};
    if (!grid->rows) {
        for (size_t i = 0; i < COUNT_OF(*headings); i++) {
            grid_add(grid, text_of(headings[grid->is_csv][i]), false);
        }
        grid_end_row(grid);
    }
    char count[24];
    snprintf(count, sizeof count, "%" PRIu64, tally->count);
    grid_add(grid, text_of(count), true);
    grid_add(grid, name, false);
    grid_add(grid, text_of(answers[grid->is_csv][tally->has_stacks]), false);
    grid_add(grid, label, false);
    grid_end_row(grid);
}

static void list_types(EventPrinter *printer) {
    buffer_sort(&printer->tallies, sizeof(Tally), most_events_first, &printer->names);
    for (uint32_t i = 1; i <= BUFFER_COUNT(&printer->tallies, Tally) && tally_of(printer, i)->count &&
                         !event_printer_is_done(printer);
         i++) {
        list_type(printer, tally_of(printer, i));
        printer->printed++;
    }
}

static void warn_of_omissions(const EventPrinter *printer) {
    for (uint32_t name = 1; printer->shown && name <= BUFFER_COUNT(&printer->tallies, Tally); name++) {
        Text other = interner_get(&printer->names, name), shown = interner_get(&printer->names, printer->shown);
        if (name != printer->shown && tally_of(printer, name)->count) {
            warn(printer->warnings, "these are the events of %.*s; for those of %.*s, give that name in full",
                 (int)shown.size, shown.data, (int)other.size, other.data);
        }
    }
    if (printer->shown && printer->columns.has_others) {
        warn(printer->warnings, "some events have fields that are not among the columns; --json has them all");
    }
    if (printer->json.cut) {
        warn(printer->warnings,
             "some values contain themselves, or are too deep or too long, and were cut short");
    }
    if (printer->damaged) {
        warn(printer->warnings, "%" PRIu64 " events are damaged, and left out", printer->damaged);
    }
}

static bool refuse_name(const EventPrinter *printer, Error *error) {
    Buffer near = {0};
    type_names_suggest(&printer->names, printer->request.types, &near);
    error_set(error, "the recording has no event type '%s'; %s%s%s", printer->request.types,
              near.size ? "did you mean " : "`jplumb events FILE` lists them", buffer_text(&near).data,
              near.size ? "?" : "");
    buffer_free(&near);
    return false;
}

bool event_printer_finish(EventPrinter *printer, Error *error) {
    if (!printer->request.types) {
        list_types(printer);
    } else if (printer->request.format == EVENTS_AS_CSV) {
        event_columns_write_heading(&printer->columns);
    }
    warn_of_omissions(printer);
    return printer->has_match || !printer->request.types || refuse_name(printer, error);
}

void event_printer_free(EventPrinter *printer) {
    grid_finish(&printer->grid);
    event_columns_free(&printer->columns);
    event_json_reset(&printer->json);
    interner_free(&printer->names);
    interner_free(&printer->labels);
    buffer_free(&printer->tallies);
}
