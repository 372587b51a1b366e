#include "options/options.h"

#include <stdio.h>
#include <strings.h>

#include "base/log.h"
#include "base/spelling.h"
#include "options/asprof_compat.h"
#include "options/method_pattern.h"

static uint64_t *number_in(const Options *options, const Option *option) {
    return (uint64_t *)((char *)options + option->field);
}

static char *text_in(const Options *options, const Option *option) {
    return (char *)options + option->field;
}

static size_t row_of(const Option *option) {
    return (size_t)(option - option_table()->rows);
}

/* In these names `%%` stays doubled until base/pattern.h expands them. */
static bool is_pattern(const Option *option) {
    return option && (option->field == offsetof(Options, file) || option->field == offsetof(Options, log));
}

static char *trimmed(char *text) {
    static const char blanks[] = " \t\r\n";
    size_t length = strlen(text);
    while (length > 0 && strchr(blanks, text[length - 1])) {
        text[--length] = '\0';
    }
    return text + strspn(text, blanks);
}

void options_init(Options *options) {
    memset(options, 0, sizeof *options);
    FOR_EACH_OPTION(option) {
        if (option->initial && option->type != OPTION_INTERVAL) {
            *number_in(options, option) = option->initial;
        }
    }
}

bool options_any_given(const Options *options) {
    return memchr(options->given, true, sizeof options->given) != NULL;
}

bool options_given(const Options *options, size_t field) {
    FOR_EACH_OPTION(option) {
        if (option->field == field && options->given[row_of(option)]) {
            return true;
        }
    }
    return false;
}

const Option *option_find(const char *name, unsigned scope, Error *error) {
    Suggestion nearest = suggestion_for(name);
    bool elsewhere = false;
    FOR_EACH_OPTION(option) {
        bool matches = spelling_same(name, option->name) || (option->flag && strcmp(name, option->flag) == 0);
        if (matches && (option->scope & scope)) {
            return option;
        }
        elsewhere |= matches;
        if (option->help && (option->scope & scope)) {
            suggestion_consider(&nearest, option->name);
        }
    }
    if (asprof_compat_is_unsupported(name) && (!elsewhere || (scope & FOR_RECORDING))) {
        error_set(error, "option '%s' is not supported", name);
    } else if (elsewhere) {
        error_set(error, "option '%s' does not apply here", name);
    } else if (nearest.best) {
        error_set(error, "unknown option '%s'; did you mean '%s%s'?", name, *name == '-' ? "--" : "",
                  nearest.best);
    } else {
        error_set(error, "unknown option '%s'; `jplumb --help` lists them", name);
    }
    return NULL;
}

/* The word at a position of "a|b|c"; its data is NULL past the end. */
static Text choice_at(const char *words, uint64_t position) {
    for (; words && position > 0; position--) {
        words = strchr(words, '|');
        words = words ? words + 1 : NULL;
    }
    return (Text){words, words ? strcspn(words, "|") : 0};
}

static bool parse_choice(const char *words, const char *value, uint64_t *position, Error *error) {
    Text word;
    for (*position = 0; (word = choice_at(words, *position)).data; ++*position) {
        if (word.size == strlen(value) && strncasecmp(word.data, value, word.size) == 0) {
            return true;
        }
    }
    return fail(error, "'%s' is not supported; choose from %s", value, words + (*words == '|'));
}

static bool parse_quantity(const Option *option, const char *value, uint64_t *number, Error *error) {
    if (!quantity_parse(option->quantity, value, number, error)) {
        return false;
    }
    bool low = *number < option->least;
    if (low || *number > option->most) {
        bool lacks_unit =
            low && option->quantity >= QUANTITY_SIZE && value[strspn(value, "0123456789")] == '\0';
        return fail(error, "%s is too %s; the %s is %s%s", value, low ? "small" : "large",
                    low ? "least" : "most",
                    quantity_exact(option->quantity, low ? option->least : option->most).text,
                    lacks_unit && *number ? " (is the unit missing?)" : "");
    }
    return true;
}

/* Whether a percent sign starts no field, so that an agent string would read it as escaping a comma. */
static bool has_loose_percent(const char *pattern) {
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2) {
        if (!at[1] || at[1] == ',') {
            return true;
        }
    }
    return false;
}

static bool store(Options *options, const Option *option, const char *value, Error *error) {
    uint64_t *number = number_in(options, option);
    bool bare = option->type == OPTION_SWITCH || option->type == OPTION_WORD || option->type == OPTION_IGNORED;
    value = value ? value : option->usual;
    if (option->type == OPTION_INTERVAL && !value) {
        *number = option->initial;
        return true;
    }
    if (!bare && (!value || !*value)) {
        return fail(error, "it needs a value (%s)", option->values);
    }
    switch (option->type) {
    case OPTION_IGNORED: return true;
    case OPTION_INTERVAL:
    case OPTION_QUANTITY: return parse_quantity(option, value, number, error);
    case OPTION_CHOICE: return parse_choice(option->values, value, number, error);
    case OPTION_SWITCH: return parse_choice("false|true", value ? value : "true", number, error);
    case OPTION_WORD:
        if (value || (*number && *number != option->least)) {
            return fail(error, value ? "it takes no value" : "it contradicts an earlier option");
        }
        *number = option->least;
        return true;
    case OPTION_TEXT:
    case OPTION_LIST: {
        char *text = text_in(options, option);
        if (option->type == OPTION_LIST && strchr(value, '\n')) {
            return fail(error, "it holds a line break; give the option once for each item");
        }
        if (is_pattern(option) && has_loose_percent(value)) {
            return fail(error, "write %%%% for a percent sign");
        }
        size_t used = option->type == OPTION_LIST ? strlen(text) : 0;
        return (size_t)snprintf(text + used, PATH_MAX - used, "%s%s", used ? "\n" : "", value) <
                   PATH_MAX - used ||
               fail(error, "it is longer than %d bytes", PATH_MAX - 1);
    }
    }
    return false;
}

static bool parse_item(Options *options, char *item, Error *error);

/* As in `-e cpu,alloc` and `-o flat=10,traces=5`. */
static bool is_short_for_others(const Option *option, const char *value) {
    return value && strlen(value) < PATH_MAX &&
           ((option->field == offsetof(Options, event) && strchr(value, ',')) ||
            (option->type == OPTION_CHOICE && option->scope == FOR_FORMAT && strpbrk(value, ",=")));
}

static bool set_event(Options *options, const char *event, Error *error) {
    FOR_EACH_KIND(id) {
        if (kind_is_event(id) && spelling_same(event, kind_table[id].name)) {
            return options_assign(options, event, NULL, error);
        }
    }
    if (*options->event) {
        return fail(error, "option 'event': '%s' can't be in one recording with '%s'", event, options->event);
    }
    return options_assign(options, "event", event, error);
}

static bool set_output(Options *options, char *output, Error *error) {
    /* Or `output=output=...` would nest until the stack ends. */
    if (strchr(output, '=') != strrchr(output, '=')) {
        return fail(error, "option 'output': an item has more than one '='");
    }
    return parse_item(options, output, error);
}

static bool set_each(Options *options, const Option *option, const char *list, Error *error) {
    char items[PATH_MAX], *rest = items;
    snprintf(items, sizeof items, "%s", list);
    bool set = true;
    while (set && rest) {
        char *item = trimmed(strsep(&rest, ","));
        set = option->type == OPTION_TEXT ? set_event(options, item, error) : set_output(options, item, error);
    }
    return set;
}

bool options_set(Options *options, const Option *option, const char *value, Error *error) {
    asprof_compat_translate(&(const char *){option->name}, &value);
    if (is_short_for_others(option, value)) {
        return set_each(options, option, value, error);
    }
    options->given[row_of(option)] = true;
    if (!OPTION_GIVEN(options, format)) {
        options->format = OPTION_GIVEN(options, trace_rows)  ? FORMAT_TRACES
                          : OPTION_GIVEN(options, flat_rows) ? FORMAT_FLAT
                                                             : options->format;
    }
    /* `leak` narrows `nativemem`, in whichever order they come. */
    options->kind = options->kind == KIND_NATIVE_LEAK ? KIND_NATIVE_MEMORY : options->kind;
    if (!store(options, option, value, error)) {
        return fail(error, "option '%s': %s", option->name, error->text);
    }
    if (options->leak && (!options->kind || options->kind == KIND_NATIVE_MEMORY)) {
        options->kind = KIND_NATIVE_LEAK;
    }
    return true;
}

bool options_assign(Options *options, const char *name, const char *value, Error *error) {
    asprof_compat_translate(&name, &value);
    const Option *option = option_find(name, FOR_ANY_AGENT_STRING, error);
    return option && options_set(options, option, value, error);
}

void options_warn_of_ignored(const Options *options) {
    FOR_EACH_OPTION(option) {
        if (option->type == OPTION_IGNORED && options->given[row_of(option)]) {
            log_message(LOG_WARN, "async-profiler's option '%s' has no effect in jplumb", option->name);
        }
    }
}

void options_forget(Options *options, unsigned scope) {
    FOR_EACH_OPTION(option) {
        options->given[row_of(option)] &= !(option->scope & scope);
    }
}

bool options_timers_only(const Options *options) {
    return strcasecmp(options->event, "ctimer") == 0 || strcasecmp(options->event, "itimer") == 0;
}

KindId options_event(const Options *options) {
    if (!*options->event || strcasecmp(options->event, "cpu") == 0 || options_timers_only(options)) {
        return KIND_CPU;
    }
    FOR_EACH_KIND(id) {
        if (kind_is_event(id) && strcasecmp(options->event, kind_table[id].name) == 0) {
            return id;
        }
    }
    return KIND_COUNTED;
}

bool options_name_kind(const Options *options, KindId kind) {
    return options_given(options, offsetof(Options, record) + kind * sizeof *options->record);
}

static bool check_event(const Options *options, Error *error) {
    const KindOption *record = &kind_table[options_event(options)].record;
    MethodPattern pattern = {0};
    if (record->help && !record->values) {
        return !OPTION_GIVEN(options, interval) ||
               fail(error, "the event '%s' takes no 'interval'", options->event);
    }
    if (options_event(options) != KIND_COUNTED) {
        return options->interval >= LEAST_INTERVAL ||
               fail(error, "option 'interval': %s is too small; the least is %s%s",
                    quantity_exact(QUANTITY_INTERVAL, options->interval).text,
                    quantity_exact(QUANTITY_INTERVAL, LEAST_INTERVAL).text,
                    options->interval % MICROSECOND || options->interval == MICROSECOND
                        ? " (is the unit missing?)"
                        : "");
    }
    if (asprof_compat_is_unsupported(options->event) || options->all) {
        return fail(error,
                    options->all ? "'all' takes CPU samples, which can't be in one recording with those of '%s'"
                                 : "the event '%s' is not supported",
                    options->event);
    }
    if (method_pattern_is_meant(options->event) &&
        !method_pattern_parse(text_of(options->event), &pattern, error)) {
        return fail(error, "option 'event': %s", error->text);
    }
    return !pattern.threshold || fail(error, "option 'event' takes no threshold; 'trace' does");
}

static bool check_memory(const Options *options, Error *error) {
    bool starts = options->action == ACTION_START;
    bool has_native =
        options_name_kind(options, KIND_NATIVE_MEMORY) || options_event(options) == KIND_NATIVE_MEMORY;
    if (options->leak && options->kind != KIND_NATIVE_LEAK) {
        return fail(error, "'leak' is for native memory; 'live' shows what stays in the Java heap");
    }
    if (options->leak && options->no_free) {
        return fail(error, "'leak' needs the frees, which 'nofree' leaves out");
    }
    if (starts && options->leak && !has_native) {
        return fail(error, "'leak' is for native memory; turn that on with 'nativemem'");
    }
    return !starts || !options->roots || options->record[KIND_LIVE] || options->all ||
           fail(error, "'roots' finds what holds the objects that 'live' tracks; turn that on too");
}

bool options_check(const Options *options, Error *error) {
    MethodPattern patterns[MOST_TRACED_PATTERNS];
    if (!method_patterns_parse(options->trace, patterns, &(size_t){0}, error)) {
        return fail(error, "option 'trace': %s", error->text);
    }
    if (!check_event(options, error) || !check_memory(options, error)) {
        return false;
    }
    if (options->rate && OPTION_GIVEN(options, interval)) {
        return fail(error, "'rate' and 'interval' set the same thing; give one of them");
    }
    if (options->rate && options_event(options) != KIND_CPU) {
        return fail(error, "'rate' is for CPU samples, which 'event' has turned off");
    }
    if (options_event(options) == KIND_WALL && options->record[KIND_WALL] && OPTION_GIVEN(options, interval)) {
        return fail(error, "with event=wall, 'wall' and 'interval' set the same thing; give one of them");
    }
    bool names_threads = *options->filter && strcmp(options->filter, ADDED_THREADS) != 0;
    if (names_threads && !options->record[KIND_WALL] && options_event(options) != KIND_WALL && !options->all &&
        !options->record[KIND_REQUESTS]) {
        return fail(error, "'filter' chooses the threads for wall-clock samples; turn those on with 'wall'");
    }
    if (options->loop && !strstr(options->file, "%t") && !strstr(options->file, "%n")) {
        return fail(error, "'loop' needs a file name with %%t or %%n, or each file would replace the last");
    }
    return true;
}

static void undouble_percents(char *text) {
    char *out = text;
    for (const char *at = text; *at; at++) {
        at += at[0] == '%' && at[1] == '%';
        *out++ = *at;
    }
    *out = '\0';
}

static bool parse_item(Options *options, char *item, Error *error) {
    char *value = strchr(item, '=');
    if (value) {
        *value = '\0';
        value = trimmed(value + 1);
    }
    char *name = trimmed(item);
    if (!*name && !value) {
        return true;
    }
    if (value && !is_pattern(option_find(name, FOR_ANY_AGENT_STRING, error))) {
        undouble_percents(value);
    }
    return options_assign(options, name, value, error);
}

bool options_parse(Options *options, const char *text, Error *error) {
    char item[2 * PATH_MAX + 64]; /* each character of a value may be a doubled percent sign */
    options_init(options);
    for (const char *at = text; at && *at; at += *at == ',') {
        size_t length = 0;
        for (; *at && *at != ','; at++) {
            if (length + 2 >= sizeof item) {
                return fail(error, "an option is longer than %d bytes", PATH_MAX);
            }
            if (at[0] == '%' && at[1] == '%') {
                item[length++] = *at++;
            } else if (at[0] == '%' && at[1] == ',') {
                at++;
            }
            item[length++] = *at;
        }
        item[length] = '\0';
        if (!parse_item(options, item, error)) {
            return false;
        }
    }
    return true;
}

static void format_value(const Options *options, const Option *option, Buffer *out) {
    uint64_t number = option->type >= OPTION_TEXT ? 0 : *number_in(options, option);
    switch (option->type) {
    case OPTION_INTERVAL:
    case OPTION_QUANTITY: buffer_printf(out, "%s", quantity_exact(option->quantity, number).text); break;
    case OPTION_CHOICE: buffer_append_text(out, choice_at(option->values, number)); break;
    case OPTION_TEXT:
    case OPTION_LIST:
        for (const char *at = text_in(options, option); *at; at++) {
            if (*at == '\n' && option->type == OPTION_LIST) {
                buffer_printf(out, ",%s=", option->name);
            } else {
                bool escaped = *at == ',' || (*at == '%' && !is_pattern(option));
                buffer_printf(out, escaped ? "%%%c" : "%c", *at);
            }
        }
        break;
    default: buffer_printf(out, number ? "true" : "false");
    }
}

void options_format(const Options *options, Buffer *out) {
    const char *separator = "";
    buffer_printf(out, "%s", "");
    FOR_EACH_OPTION(option) {
        bool word = option->type == OPTION_WORD;
        bool is_action = option->field == offsetof(Options, action);
        bool present = is_action ? options->action == option->least : options->given[row_of(option)];
        if (present && (option->scope & FOR_ANY_AGENT_STRING) && option->type != OPTION_IGNORED) {
            buffer_printf(out, "%s%s%s", separator, option->name, word ? "" : "=");
            separator = ",";
            if (!word) {
                format_value(options, option, out);
                buffer_printf(out, "%s", "");
            }
        }
    }
}

void options_inherit(Options *options, const Options *earlier) {
    FOR_EACH_OPTION(option) {
        if (option->type != OPTION_WORD && earlier->given[row_of(option)] && !options->given[row_of(option)]) {
            size_t size = option->type >= OPTION_TEXT ? PATH_MAX : sizeof(uint64_t);
            memcpy(text_in(options, option), text_in(earlier, option), size);
            options->given[row_of(option)] = true;
        }
    }
}
