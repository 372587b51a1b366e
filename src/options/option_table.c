#include <pthread.h>

#include "base/log.h"
#include "options/options.h"

#define FIELD(name) offsetof(Options, name)
#define ACTION(word, value, text)                                                                              \
    { word, NULL, FOR_AGENT, OPTION_WORD, FIELD(action), "", text, .least = (value) }
#define FORMAT(word, value)                                                                                    \
    { word, NULL, FOR_AGENT, OPTION_WORD, FIELD(format), "", "short for output=" word, .least = (value) }
/* Stands for a row for each kind that has an option in this scope. */
#define KINDS(where)                                                                                           \
    { .name = NULL, .scope = (where) }
#define VIEW(word, flag, field, text)                                                                          \
    { word, flag, FOR_VIEW, OPTION_SWITCH, FIELD(field), "", text, .initial = 0 }
#define IGNORED(word, flag, values)                                                                            \
    { word, flag, FOR_RECORDING | FOR_OUTPUT, OPTION_IGNORED, FIELD(ignored), values, NULL, .initial = 0 }
#define NO_END (INT64_MAX / 2)

/* clang-format off */
static const Option rows[] = {
    ACTION("start", ACTION_START, "start a new recording"),
    ACTION("resume", ACTION_RESUME, "continue the last recording"),
    ACTION("stop", ACTION_STOP, "stop recording"),
    ACTION("dump", ACTION_DUMP, "write out what has been recorded, and keep recording"),
    ACTION("status", ACTION_STATUS, "describe the recording"),
    ACTION("list", ACTION_LIST, "list the events that work in this JVM"),
    ACTION("version", ACTION_VERSION, "print the agent's version"),

    {"event", "-e", FOR_RECORDING, OPTION_TEXT, FIELD(event), "EVENT",
     "what to sample: cpu, which uses perf where it can; ctimer or itimer, which never do; wall, alloc, lock, exceptions, nativemem or nativelock; the calls of a pkg.Class.method or a native function; or a perf event that `list` shows. The default is cpu, unless only other kinds are named", .initial = 0},
    {"interval", "-i", FOR_RECORDING, OPTION_QUANTITY, FIELD(interval), "TIME|N",
     "a thread's CPU time between its samples, or the interval of another 'event'; for calls and perf events, the number of them for each sample", .quantity = QUANTITY_INTERVAL, USUAL_CPU_INTERVAL, 1, 3600 * SECOND},
    {"rate", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(rate), "N/s",
     "samples a second when the process uses all the CPU that it may; sets the interval", .quantity = QUANTITY_RATE, 0, 1, 1000000},
    KINDS(FOR_RECORDING),
    {"trace", NULL, FOR_RECORDING, OPTION_LIST, FIELD(trace), "METHOD[:TIME]",
     "record how long each call takes, or each that takes this long; * matches any text; may be repeated", .initial = 0},
    {"nobatch", NULL, FOR_RECORDING | FOR_OUTPUT, OPTION_SWITCH, FIELD(no_batch), "",
     "write each wall-clock sample as a jdk.ExecutionSample, for older viewers; the file gets much larger", .initial = 0},
    {"nofree", NULL, FOR_RECORDING, OPTION_SWITCH, FIELD(no_free), "",
     "with 'nativemem', record only what is allocated, and not what is freed or still held", .initial = 0},
    {"roots", NULL, FOR_SEARCH, OPTION_INTERVAL, FIELD(roots), "[TIME]",
     "with 'live', pause the JVM for at most this long to find what holds the sampled objects; given at the start, it does so at the stop", .quantity = QUANTITY_DURATION, 500 * MILLISECOND, 10 * MILLISECOND, 60 * SECOND},
    {"filter", NULL, FOR_RECORDING, OPTION_TEXT, FIELD(filter), "[THREADS]",
     "take wall-clock samples of only these threads, by id or name: 120-127;132;worker-*", .usual = ADDED_THREADS},
    {"all", NULL, FOR_RECORDING, OPTION_SWITCH, FIELD(all), "",
     "short for cpu, wall, alloc=2m, live and lock=1ms, where the JVM supports them", .initial = 0},
    {"jfrsync", NULL, FOR_RECORDING, OPTION_TEXT, FIELD(jfr_sync), "[CONFIG]",
     "also run the JDK's recorder, and put its events in the file: default, profile or a .jfc file, and any events such as +jdk.FileRead+jdk.Compilation#threshold=0ms", .usual = "default"},

    {"jstackdepth", "-j", FOR_RECORDING, OPTION_QUANTITY, FIELD(stack_depth), "N",
     "maximum number of frames in a stack", .quantity = QUANTITY_COUNT, 2048, 1, 16384},
    {"cstack", NULL, FOR_RECORDING, OPTION_CHOICE, FIELD(native_stacks), "dwarf|no",
     "whether stacks hold native and kernel frames", .initial = CSTACK_DWARF},
    {"all-user", NULL, FOR_RECORDING, OPTION_SWITCH, FIELD(user_only), "",
     "sample only user mode, which needs perf; system time counts as unsampled", .initial = 0},
    {"codesize", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(code_size), "SIZE",
     "maximum size of the machine code and bytecode kept in each chunk, which the audit of inlined frames and `annotate` need; 0 for none", .quantity = QUANTITY_SIZE, 4 * MEGABYTE, 0, 256 * MEGABYTE},
    {"prevent", NULL, FOR_RECORDING, OPTION_CHOICE, FIELD(prevent), "no|yes",
     "raise C2's node limits on a JVM that would otherwise attribute compiled code to the wrong methods (JDK-8201516)", .initial = true},
    {"recompile", NULL, FOR_RECORDING, OPTION_SWITCH, FIELD(recompile), "",
     "recompile hot methods that were compiled before jplumb was loaded, so that they get full debug information", .initial = 0},

    {"file", "-f", FOR_OUTPUT, OPTION_TEXT, FIELD(file), "PATH",
     "where to write; %p is the pid, %t the time, %n a serial number, %{NAME} an environment variable", .initial = 0},
    {"output", "-o", FOR_FORMAT, OPTION_CHOICE, FIELD(format), "|jfr|collapsed|flamegraph|flat|traces|pprof|otlp|tree",
     "the output's format, if the file's suffix does not give it", .initial = FORMAT_BY_SUFFIX},
    {"force", NULL, FOR_FORMAT | FOR_DIFF, OPTION_SWITCH, FIELD(force), "",
     "let the output replace a finished recording; a live one is never replaced", .initial = 0},
    FORMAT("jfr", FORMAT_JFR),
    FORMAT("collapsed", FORMAT_COLLAPSED),
    FORMAT("flamegraph", FORMAT_HTML),
    FORMAT("otlp", FORMAT_OTLP),
    FORMAT("tree", FORMAT_TREE),
    {"flat", NULL, FOR_AGENT, OPTION_INTERVAL, FIELD(flat_rows), "[N]",
     "write a table of the hot methods, or of the first N", .quantity = QUANTITY_COUNT, 0, 0, NO_END},
    {"traces", NULL, FOR_AGENT, OPTION_INTERVAL, FIELD(trace_rows), "[N]",
     "write the heaviest stacks, or the first N; with 'flat', the table follows them", .quantity = QUANTITY_COUNT, 0, 0, NO_END},

    {"duration", "-d", FOR_TIMED, OPTION_QUANTITY, FIELD(duration), "TIME",
     "record for this long, and wait", .quantity = QUANTITY_DURATION, 0, MILLISECOND, NO_END},
    {"attach", NULL, FOR_RUN, OPTION_CHOICE, FIELD(attach), "auto|yes|no",
     "for `run`: attach to each JVM after it has started, as a JVM that writes a CDS archive requires; auto does so if the command, its scripts or the environment have such a flag", .initial = ATTACH_IF_NEEDED},
    {"timeout", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(timeout), "TIME",
     "stop after this long", .quantity = QUANTITY_DURATION, 0, MILLISECOND, NO_END},
    {"loop", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(loop), "TIME",
     "begin a new file this often; its name needs %t or %n", .quantity = QUANTITY_DURATION, 0, SECOND, NO_END},
    {"chunktime", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(chunk_time), "TIME",
     "begin a new chunk of the file this often", .quantity = QUANTITY_DURATION, 3600 * SECOND, SECOND, NO_END},
    {"chunksize", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(chunk_size), "SIZE",
     "begin a new chunk at this size, or at 1m if smaller ones would cost samples", .quantity = QUANTITY_SIZE, 32 * MEGABYTE, 16 * KILOBYTE, 1024 * MEGABYTE},
    {"maxage", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(max_age), "TIME",
     "discard what is older than this, also in earlier recordings whose names match the pattern in 'file'", .quantity = QUANTITY_DURATION, 0, SECOND, NO_END},
    {"maxsize", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(max_size), "SIZE",
     "discard the oldest data, so that all recordings whose names match the pattern in 'file' use no more disk than this", .quantity = QUANTITY_SIZE, 0, 256 * KILOBYTE, NO_END},
    {"last", NULL, FOR_DUMP, OPTION_QUANTITY, FIELD(last), "TIME",
     "dump only the most recent part", .quantity = QUANTITY_DURATION, 0, MILLISECOND, NO_END},

    {"memlimit", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(memory_limit), "SIZE",
     "maximum memory that the agent may use", .quantity = QUANTITY_SIZE, 32 * MEGABYTE, 4 * MEGABYTE, 4096 * MEGABYTE},
    {"signal", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(signal), "N",
     "the signal to sample with; by default a free one of SIGURG, SIGWINCH, SIGSTKFLT, SIGPWR and SIGVTALRM, and another if a library takes it", .quantity = QUANTITY_COUNT, 0, 1, 64},
    {"log", NULL, FOR_RECORDING, OPTION_TEXT, FIELD(log), "PATH",
     "append the agent's messages to a file, not to the JVM's standard error; takes the same % fields as 'file'", .initial = 0},
    {"loglevel", "-L", FOR_RECORDING, OPTION_CHOICE, FIELD(log_level), "debug|info|warn|error|none",
     "the lowest level of the agent's messages to show", .initial = LOG_INFO},
    {"quiet", NULL, FOR_RECORDING, OPTION_SWITCH, FIELD(quiet), "",
     "show only warnings and errors", .initial = 0},
    {"runlist", NULL, FOR_AGENT, OPTION_TEXT, FIELD(run_list), "PATH", NULL, .initial = 0},
    {"recording", NULL, FOR_AGENT, OPTION_QUANTITY, FIELD(recording), "N", NULL, .quantity = QUANTITY_COUNT, 0, 1, NO_END},
    {"channel", NULL, FOR_AGENT, OPTION_TEXT, FIELD(channel), "PATH", NULL, .initial = 0},

    KINDS(FOR_KIND),
    {"source", NULL, FOR_FILES, OPTION_TEXT, FIELD(source), "EVENT",
     "use the events of this type, which can be any that has stacks, weighted by their duration if they have one; `jplumb events` lists the types", .initial = 0},
    {"from", NULL, FOR_WINDOW | FOR_RANGE, OPTION_TEXT, FIELD(from), "TIME",
     "leave out what came before: 30s after the start, -30s before the end, 14:05:00, or 2026-03-01T14:05:00Z", .initial = 0},
    {"to", NULL, FOR_WINDOW | FOR_RANGE, OPTION_TEXT, FIELD(to), "TIME", "leave out what came after", .initial = 0},
    {"latency", NULL, FOR_WINDOW, OPTION_QUANTITY, FIELD(latency), "TIME",
     "keep only samples taken within spans or traced calls that lasted this long", .quantity = QUANTITY_LATENCY, 0, 0, NO_END},
    {"span", NULL, FOR_WINDOW, OPTION_TEXT, FIELD(span), "WHICH",
     "keep only samples taken within these spans or traced calls: by name, in which * matches any text; by trace id; or by KEY=VALUE", .initial = 0},

    {"include", "-I", FOR_VIEW, OPTION_LIST, FIELD(include), "PATTERN",
     "keep only stacks with a frame that matches: '*HashMap*', or a regular expression; may be repeated", .initial = 0},
    {"exclude", "-X", FOR_VIEW, OPTION_LIST, FIELD(exclude), "PATTERN",
     "leave out stacks with a frame that matches; may be repeated", .initial = 0},
    {"mine", NULL, FOR_VIEW | FOR_SLOW, OPTION_LIST, FIELD(mine), "PATTERN",
     "which code is your own: a package, a class, or a pattern as for 'include'; may be repeated; by default it is guessed from the main class and the stacks", .initial = 0},
    {"by", NULL, FOR_TOP, OPTION_CHOICE, FIELD(by), "|self|mine|package|total",
     "for `top`: rank by the innermost frame, by the innermost method of your own, by package, or by the total with callees", .initial = BY_USUAL},
    {"state", NULL, FOR_VIEW, OPTION_CHOICE, FIELD(state), "|runnable|sleeping",
     "keep only the wall-clock samples in this state", .initial = STATE_ANY},
    VIEW("hide-idle", NULL, hide_idle, "leave idle pool threads and the JVM's own threads out of wall-clock samples; `top` does that unless it is given as 'false'"),
    VIEW("leak", NULL, leak, "use the native memory that is still held, and not all that was allocated"),
    VIEW("threads", "-t", by_thread, "show each thread separately"),
    VIEW("lines", NULL, by_line, "show each line of a method separately"),
    VIEW("total", NULL, total, "write nanoseconds or bytes in collapsed stacks, not numbers of samples"),
    VIEW("reverse", NULL, reverse, "put the innermost frame first"),
    VIEW("simple", "-s", simple, "leave out the packages of classes"),
    VIEW("norm", NULL, normalize, "leave out the numbers of lambdas and other generated classes"),
    VIEW("dot", NULL, dotted, "write packages with dots in collapsed stacks, as the other outputs do"),
    {"title", NULL, FOR_VIEW, OPTION_TEXT, FIELD(title), "TEXT", "the report's title", .initial = 0},
    {"sources", NULL, FOR_PAGE, OPTION_LIST, FIELD(sources), "DIR|JAR",
     "put the source of the sampled lines into the report, from this folder, jar or zip; may be repeated", .initial = 0},
    {"minwidth", NULL, FOR_VIEW, OPTION_QUANTITY, FIELD(least_width), "PERCENT",
     "leave frames narrower than this out of the report's flame graph", .quantity = QUANTITY_PERCENT, 0, 0, 100 * PERCENT},
    {"raw", NULL, FOR_VIEW | FOR_AUDIT, OPTION_SWITCH, FIELD(raw), "",
     "take the inlined frames as they were recorded, with no audit or repair", .initial = 0},
    {"cold", NULL, FOR_ANNOTATE, OPTION_SWITCH, FIELD(cold), "", "show all of the code, and not only the hot parts", .initial = 0},
    {"rows", "-n", FOR_VIEW | FOR_ANNOTATE | FOR_SLOW | FOR_EVENTS, OPTION_QUANTITY, FIELD(rows), "N",
     "rows in a table, or 0 for all; a file gets all by default; for `annotate`, compilations, 3 by default; for `explain`, findings; for `events`, events, all by default", .quantity = QUANTITY_COUNT, 20, 0, NO_END},
    {"json", NULL, FOR_JSON, OPTION_SWITCH, FIELD(json), "", "print JSON; for `events`, an object on each line", .initial = 0},
    {"csv", NULL, FOR_EVENTS, OPTION_SWITCH, FIELD(csv), "", "for `events`: print CSV", .initial = 0},
    {"depth", NULL, FOR_EVENTS, OPTION_QUANTITY, FIELD(depth), "N",
     "for `events`: print only the innermost N frames of each stack; by default a table has 1, and JSON and CSV have all", .quantity = QUANTITY_COUNT, 0, 0, NO_END},
    {"fail-above", NULL, FOR_DIFF, OPTION_QUANTITY, FIELD(fail_above), "PERCENT",
     "exit with 1 if a method's rate has risen by more than this, beyond noise", .quantity = QUANTITY_PERCENT, 0, 0, NO_END},

    {"to", NULL, FOR_PUSH, OPTION_TEXT, FIELD(url), "URL",
     "where to send: Pyroscope's /ingest, or else an OTLP/HTTP endpoint; without it, OTEL_EXPORTER_OTLP_ENDPOINT", .initial = 0},
    {"service", NULL, FOR_PUSH, OPTION_TEXT, FIELD(service), "NAME",
     "the service's name; without it, OTEL_SERVICE_NAME", .initial = 0},
    {"label", NULL, FOR_PUSH, OPTION_LIST, FIELD(labels), "KEY=VALUE",
     "a label, added to those of OTEL_RESOURCE_ATTRIBUTES; may be repeated", .initial = 0},
    {"headers", NULL, FOR_PUSH, OPTION_TEXT, FIELD(headers), "FILE",
     "send these lines of NAME: VALUE as headers; the file is read again for each request", .initial = 0},
    {"once", NULL, FOR_PUSH, OPTION_SWITCH, FIELD(once), "",
     "send what a folder holds now, and exit without waiting for new files", .initial = 0},
    {"delete", NULL, FOR_PUSH, OPTION_SWITCH, FIELD(deletes), "",
     "delete a file once all of it has been accepted", .initial = 0},
    {"force", NULL, FOR_PUSH, OPTION_SWITCH, FIELD(force), "",
     "let --delete and --maxsize count a file as sent although the back end does not take some of its events", .initial = 0},
    {"maxsize", NULL, FOR_PUSH, OPTION_QUANTITY, FIELD(max_size), "SIZE",
     "keep the folder's recordings within this size, by deleting the oldest: first those that were sent, then unsent ones", .quantity = QUANTITY_SIZE, 0, 256 * KILOBYTE, NO_END},
    {"maxbody", NULL, FOR_PUSH, OPTION_QUANTITY, FIELD(max_body), "SIZE",
     "maximum size of a request; more data is split over several", .quantity = QUANTITY_SIZE, 2 * MEGABYTE, 16 * KILOBYTE, 64 * MEGABYTE},
    {"statedir", NULL, FOR_PUSH, OPTION_TEXT, FIELD(state_folder), "DIR",
     "keep the record of what has been accepted in this folder, instead of beside the recordings", .initial = 0},

    /* These tune async-profiler's own workings, or are obsolete there. */
    IGNORED("allkernel", NULL, ""),
    IGNORED("clock", NULL, "SOURCE"),
    IGNORED("fdtransfer", NULL, ""),
    IGNORED("features", "-F", "LIST"),
    IGNORED("framebuf", NULL, "SIZE"),
    IGNORED("jfropts", NULL, "LIST"),
    IGNORED("libpath", NULL, "PATH"),
    IGNORED("mcache", NULL, ""),
    IGNORED("safemode", NULL, "N"),
    IGNORED("tlab", NULL, ""),
    IGNORED("width", NULL, "PIXELS"),
};
/* clang-format on */

/* Built on first use, since some rows come from the table of kinds, and constant from then on. */
static OptionTable table;
_Static_assert(COUNT_OF(rows) + 2 * (size_t)KIND_COUNT <= COUNT_OF(table.rows), "the table has room");

static Option option_to_record(KindId id) {
    const KindOption *record = &kind_table[id].record;
    return (Option){.name = kind_table[id].name,
                    .scope = FOR_RECORDING,
                    .type = record->values ? OPTION_INTERVAL : OPTION_SWITCH,
                    .field = FIELD(record) + id * sizeof(uint64_t),
                    .values = record->values ? record->values : "",
                    .help = record->help,
                    .quantity = record->quantity,
                    .initial = record->usual,
                    .least = record->least,
                    .most = record->most};
}

static Option option_to_choose(KindId id) {
    const Kind *kind = &kind_table[id];
    return (Option){kind->name, NULL, FOR_KIND, OPTION_WORD, FIELD(kind), "", kind->choose_help, .least = id};
}

static void build_table(void) {
    for (const Option *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (row->name) {
            table.rows[table.count++] = *row;
            continue;
        }
        FOR_EACH_KIND(id) {
            Option option = row->scope == FOR_KIND ? option_to_choose(id) : option_to_record(id);
            if (option.help) {
                table.rows[table.count++] = option;
            }
        }
    }
}

const OptionTable *option_table(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_table);
    return &table;
}
