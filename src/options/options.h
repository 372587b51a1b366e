/* Every option of the agent and the command.
 *
 * One table describes them: the rows of option_table.c, and those that it makes from the table of kinds. It
 * feeds the agent's parser, the command line, --help, the man page, shell completion and docs/options.md. A row
 * names its field in Options by offset, so a field and a row get it parsed. options.c parses, checks and
 * formats them. asprof_compat.h holds the differences from async-profiler's options, kind_set.h works out which
 * kinds the options turn on, and method_pattern.h parses the methods that `trace` and `event` name. */
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "kinds/kinds.h"

typedef enum {
    ACTION_NONE,
    ACTION_START,
    ACTION_RESUME,
    ACTION_STOP,
    ACTION_DUMP,
    ACTION_STATUS,
    ACTION_LIST,
    ACTION_VERSION,
} Action;
typedef enum { CSTACK_DWARF, CSTACK_NO } NativeStacks;
typedef enum {
    FORMAT_BY_SUFFIX,
    FORMAT_JFR,
    FORMAT_COLLAPSED,
    FORMAT_HTML,
    FORMAT_FLAT,
    FORMAT_TRACES,
    FORMAT_PPROF,
    FORMAT_OTLP,
    FORMAT_TREE,
    FORMAT_COUNT,
} Format;
typedef enum { ATTACH_IF_NEEDED, ATTACH_ALWAYS, ATTACH_NEVER } Attaching;
typedef enum { BY_USUAL, BY_SELF, BY_MINE, BY_PACKAGE, BY_TOTAL } TableOrder;
typedef enum { STATE_ANY, STATE_RUNNING, STATE_SLEEPING } ThreadState;

/* The `filter` that passes only the threads which Java code adds. */
#define ADDED_THREADS "<added>"

enum { MOST_OPTIONS = 160 };

typedef struct {
    bool given[MOST_OPTIONS]; /* for each row of the table */
    uint64_t action;

    char event[PATH_MAX], trace[PATH_MAX];
    uint64_t interval, rate;
    uint64_t record[KIND_COUNT]; /* the value of each kind's own option */
    uint64_t no_batch, no_free, all, roots;
    char filter[PATH_MAX];
    uint64_t stack_depth, native_stacks, user_only;
    uint64_t code_size, prevent, recompile;
    char jfr_sync[PATH_MAX];
    uint64_t format, flat_rows, trace_rows, force;
    uint64_t timeout, loop, chunk_time, chunk_size, max_age, max_size, last;
    uint64_t memory_limit, signal, log_level, quiet;
    char file[PATH_MAX], log[PATH_MAX];
    char run_list[PATH_MAX], channel[PATH_MAX];
    uint64_t recording; /* the serial number that a stop is meant for */

    uint64_t duration, attach;
    uint64_t kind, leak, latency, state, hide_idle;
    char source[PATH_MAX], span[PATH_MAX], from[PATH_MAX], to[PATH_MAX];
    char include[PATH_MAX], exclude[PATH_MAX], title[PATH_MAX], mine[PATH_MAX];
    uint64_t by_thread, by_line, total, reverse, simple, normalize, dotted, least_width;
    uint64_t raw, rows, json, fail_above, cold, by, csv, depth;
    char sources[PATH_MAX];

    char url[PATH_MAX], service[PATH_MAX], labels[PATH_MAX], headers[PATH_MAX], state_folder[PATH_MAX];
    uint64_t once, deletes, max_body;

    uint64_t ignored; /* never set: the field of the options that have no effect */
} Options;

typedef enum {
    OPTION_QUANTITY,
    OPTION_INTERVAL, /* a quantity that is 0 unless it is named, and `initial` if it is named without a value */
    OPTION_SWITCH,
    OPTION_CHOICE,  /* the field gets the word's position in `values` */
    OPTION_WORD,    /* a bare word that sets the field to `least` */
    OPTION_IGNORED, /* one of async-profiler's; it takes a value if it has `values` */
    OPTION_TEXT,
    OPTION_LIST, /* text that may be given again; the field holds a line for each time */
} OptionType;

/* Where an option is understood. */
enum {
    FOR_RECORDING = 1, /* the agent; run, start, resume and -d */
    FOR_OUTPUT = 2,    /* the agent; those commands, and dump and stop */
    FOR_DUMP = 4,      /* the agent; dump */
    FOR_AGENT = 8,     /* the agent alone */
    FOR_TIMED = 16,    /* -d */
    FOR_VIEW = 32,     /* the agent; commands that show stacks */
    FOR_FILES = 64,    /* top, convert and diff */
    FOR_JSON = 128,    /* commands with a JSON form */
    FOR_DIFF = 256,
    FOR_FORMAT = 512, /* the agent; commands that write a file */
    FOR_AUDIT = 1024, /* commands that read a recording */
    FOR_ANNOTATE = 2048,
    FOR_KIND = 4096,   /* top, convert, diff, dump and stop */
    FOR_WINDOW = 8192, /* top, convert, diff and slow */
    FOR_SLOW = 16384,
    FOR_PUSH = 32768,
    FOR_RUN = 65536,
    FOR_TOP = 131072,
    FOR_SEARCH = 262144, /* the agent; commands that record, and dump and stop */
    FOR_EVENTS = 524288,
    FOR_RANGE = 1048576, /* events, which takes only `from` and `to` of FOR_WINDOW */
    FOR_PAGE = 2097152,  /* commands that make a page themselves, and don't leave it to the agent */
    FOR_ANY_AGENT_STRING =
        FOR_RECORDING | FOR_OUTPUT | FOR_DUMP | FOR_AGENT | FOR_VIEW | FOR_FORMAT | FOR_SEARCH,
};

typedef struct {
    const char *name;
    const char *flag; /* the short form, if any */
    unsigned scope;
    OptionType type;
    size_t field;
    const char *values; /* what the help shows after the name; for a choice, its words between bars */
    const char *help;   /* NULL for an option that the help leaves out */
    QuantityKind quantity;
    uint64_t initial, least, most;
    const char *usual; /* the value if it is given without one; NULL if it needs one */
} Option;

typedef struct {
    Option rows[MOST_OPTIONS];
    size_t count;
} OptionTable;

const OptionTable *option_table(void);

#define FOR_EACH_OPTION(option)                                                                                \
    for (const Option *(option) = option_table()->rows, *end = (option) + option_table()->count;               \
         (option) < end; (option)++)

void options_init(Options *options);

/* Looks a name up within the scope, ignoring case and dashes. The error suggests the nearest name. */
const Option *option_find(const char *name, unsigned scope, Error *error);

/* `value` is NULL if none was typed. */
bool options_set(Options *options, const Option *option, const char *value, Error *error);

/* The same by name, for any option of an agent string. */
bool options_assign(Options *options, const char *name, const char *value, Error *error);

/* Leaves the options of a scope out of what options_format writes. */
void options_forget(Options *options, unsigned scope);

/* The kind that `event` names, to which `interval` applies. A name that is no kind's is KIND_COUNTED. */
KindId options_event(const Options *options);

/* Whether `event` asks for CPU samples without perf. */
bool options_timers_only(const Options *options);

/* Whether the option of the kind's own name was given. */
bool options_name_kind(const Options *options, KindId kind);

/* Logs a line for each option that was given and has no effect. */
void options_warn_of_ignored(const Options *options);

/* Refuses options that contradict each other. */
bool options_check(const Options *options, Error *error);

/* Reads an agent string: `start,event=cpu,file=app.jfr`. In a value, `%,` is a comma and `%%` a percent sign.
 */
bool options_parse(Options *options, const char *text, Error *error);

/* Appends the agent string that holds the given options, with a NUL after it. */
void options_format(const Options *options, Buffer *out);

/* Copies each option that was given in `earlier` and not in `options`. */
void options_inherit(Options *options, const Options *earlier);

bool options_any_given(const Options *options);
bool options_given(const Options *options, size_t field);
#define OPTION_GIVEN(options, field) options_given(options, offsetof(Options, field))
