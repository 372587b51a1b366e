#include "base/log.h"
#include "base/options.h"

#define FIELD(name) offsetof(Options, name)
#define ACTION(word, value, text)                                                                              \
    { word, NULL, FOR_AGENT, OPTION_WORD, FIELD(action), "", text, .least = (value) }
#define FORMAT(word, value)                                                                                    \
    { word, NULL, FOR_AGENT, OPTION_WORD, FIELD(format), "", "short for output=" word, .least = (value) }
#define KIND(word, value, text)                                                                                \
    { word, NULL, FOR_KIND, OPTION_WORD, FIELD(kind), "", text, .least = (value) }
#define VIEW(word, flag, field, text)                                                                          \
    { word, flag, FOR_VIEW, OPTION_SWITCH, FIELD(field), "", text, .initial = 0 }
#define NO_END (INT64_MAX / 2)

/* clang-format off */
const Option option_table[] = {
    ACTION("start", ACTION_START, "start a new recording"),
    ACTION("resume", ACTION_RESUME, "go on with the last recording"),
    ACTION("stop", ACTION_STOP, "stop recording"),
    ACTION("dump", ACTION_DUMP, "write out what has been recorded, and go on"),
    ACTION("status", ACTION_STATUS, "describe the recording"),
    ACTION("list", ACTION_LIST, "list the events that work in this JVM"),

    {"event", "-e", FOR_RECORDING, OPTION_TEXT, FIELD(event), "EVENT",
     "what to sample: cpu, which uses perf where it can; ctimer or itimer, which never do; wall, alloc or lock; the calls of a pkg.Class.method or a native function; or a perf event that `list` shows. The default is cpu, unless only other kinds are named", .initial = 0},
    {"interval", "-i", FOR_RECORDING, OPTION_QUANTITY, FIELD(interval), "TIME|N",
     "a thread's CPU time between its samples, or the interval of another 'event'; for calls and perf events, how many make a sample", QUANTITY_INTERVAL, USUAL_CPU_INTERVAL, 1, 3600 * SECOND},
    {"rate", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(rate), "N/s",
     "samples a second when the process uses all the CPU that it may; sets the interval", QUANTITY_RATE, 0, 1, 1000000},
    {"wall", NULL, FOR_RECORDING, OPTION_INTERVAL, FIELD(wall), "[TIME]",
     "sample every thread this often, running or asleep", QUANTITY_INTERVAL, USUAL_WALL_INTERVAL, LEAST_INTERVAL, 3600 * SECOND},
    {"filter", NULL, FOR_RECORDING, OPTION_TEXT, FIELD(filter), "THREADS",
     "take wall-clock samples of these threads alone, by id or name: 120-127;132;worker-*", .initial = 0},
    {"alloc", NULL, FOR_RECORDING, OPTION_INTERVAL, FIELD(alloc), "[SIZE]",
     "sample allocation, once in so many bytes on average; needs JDK 11", QUANTITY_SIZE, USUAL_ALLOC_INTERVAL, 0, 1024 * MEGABYTE},
    {"live", NULL, FOR_RECORDING, OPTION_SWITCH, FIELD(live), "",
     "sample allocation, and follow the sampled objects to see which stay", .initial = 0},
    {"lock", NULL, FOR_RECORDING, OPTION_INTERVAL, FIELD(lock), "[TIME]",
     "record the waits for locks that last this long, and a sample of shorter ones", QUANTITY_INTERVAL, USUAL_LOCK_INTERVAL, 0, 3600 * SECOND},
    {"trace", NULL, FOR_RECORDING, OPTION_LIST, FIELD(trace), "METHOD[:TIME]",
     "record how long each call takes, or each that takes this long; stars stand for any text; may be repeated", .initial = 0},
    {"all", NULL, FOR_RECORDING, OPTION_SWITCH, FIELD(all), "",
     "short for cpu, wall, alloc=2m, live and lock=1ms, as far as the JVM has them", .initial = 0},

    {"jstackdepth", "-j", FOR_RECORDING, OPTION_QUANTITY, FIELD(stack_depth), "N",
     "most frames in a stack", QUANTITY_COUNT, 2048, 1, 16384},
    {"cstack", NULL, FOR_RECORDING, OPTION_CHOICE, FIELD(native_stacks), "dwarf|no",
     "whether stacks hold native and kernel frames", .initial = CSTACK_DWARF},
    {"all-user", NULL, FOR_RECORDING, OPTION_SWITCH, FIELD(user_only), "",
     "sample user mode alone, which needs perf; system time counts as unsampled", .initial = 0},
    {"codesize", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(code_size), "SIZE",
     "most machine code and bytecode to keep in a chunk, for the audit; 0 for none", QUANTITY_SIZE, 4 * MEGABYTE, 0, 256 * MEGABYTE},
    {"prevent", NULL, FOR_RECORDING, OPTION_CHOICE, FIELD(prevent), "no|yes",
     "raise C2's node limits on a JVM that would otherwise mislabel code", .initial = true},
    {"recompile", NULL, FOR_RECORDING, OPTION_SWITCH, FIELD(recompile), "",
     "have hot methods that were compiled before jplumb came compiled again, with full records", .initial = 0},

    {"file", "-f", FOR_OUTPUT, OPTION_TEXT, FIELD(file), "PATH",
     "where to write; %p is the pid, %t the time, %n a serial number, %{NAME} an environment variable", .initial = 0},
    {"output", "-o", FOR_FORMAT, OPTION_CHOICE, FIELD(format), "|jfr|collapsed|flamegraph|flat|traces|pprof|otlp",
     "the output's format, if its suffix does not tell", .initial = FORMAT_BY_SUFFIX},
    FORMAT("jfr", FORMAT_JFR),
    FORMAT("collapsed", FORMAT_COLLAPSED),
    FORMAT("flamegraph", FORMAT_HTML),
    FORMAT("flat", FORMAT_FLAT),
    FORMAT("traces", FORMAT_TRACES),
    FORMAT("otlp", FORMAT_OTLP),

    {"duration", "-d", FOR_TIMED, OPTION_QUANTITY, FIELD(duration), "TIME",
     "record for this long, and wait", QUANTITY_DURATION, 0, MILLISECOND, NO_END},
    {"timeout", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(timeout), "TIME",
     "stop after this long", QUANTITY_DURATION, 0, MILLISECOND, NO_END},
    {"loop", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(loop), "TIME",
     "begin a new file this often; its name needs %t or %n", QUANTITY_DURATION, 0, SECOND, NO_END},
    {"chunktime", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(chunk_time), "TIME",
     "begin a new chunk of the file this often", QUANTITY_DURATION, 3600 * SECOND, SECOND, NO_END},
    {"chunksize", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(chunk_size), "SIZE",
     "begin a new chunk at this size", QUANTITY_SIZE, 32 * MEGABYTE, 16 * KILOBYTE, 1024 * MEGABYTE},
    {"maxage", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(max_age), "TIME",
     "discard what is older than this", QUANTITY_DURATION, 0, SECOND, NO_END},
    {"maxsize", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(max_size), "SIZE",
     "discard the oldest data to use no more disk than this", QUANTITY_SIZE, 0, 256 * KILOBYTE, NO_END},
    {"last", NULL, FOR_DUMP, OPTION_QUANTITY, FIELD(last), "TIME",
     "dump only the most recent part", QUANTITY_DURATION, 0, MILLISECOND, NO_END},

    {"memlimit", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(memory_limit), "SIZE",
     "most memory that the agent may hold", QUANTITY_SIZE, 32 * MEGABYTE, 4 * MEGABYTE, 4096 * MEGABYTE},
    {"signal", NULL, FOR_RECORDING, OPTION_QUANTITY, FIELD(signal), "N",
     "the signal to sample with; by default a free one of SIGSTKFLT, SIGPWR and SIGVTALRM", QUANTITY_COUNT, 0, 1, 64},
    {"log", NULL, FOR_RECORDING, OPTION_TEXT, FIELD(log), "PATH",
     "append the agent's messages to a file, not to the JVM's standard error", .initial = 0},
    {"loglevel", "-L", FOR_RECORDING, OPTION_CHOICE, FIELD(log_level), "debug|info|warn|error|none",
     "the least serious of the agent's messages to show", .initial = LOG_INFO},
    {"quiet", NULL, FOR_RECORDING, OPTION_SWITCH, FIELD(quiet), "",
     "show only warnings and errors", .initial = 0},
    {"runlist", NULL, FOR_AGENT, OPTION_TEXT, FIELD(run_list), "PATH", NULL, .initial = 0},
    {"recording", NULL, FOR_AGENT, OPTION_QUANTITY, FIELD(recording), "N", NULL, QUANTITY_COUNT, 0, 1, NO_END},
    {"channel", NULL, FOR_AGENT, OPTION_TEXT, FIELD(channel), "PATH", NULL, .initial = 0},

    KIND("cpu", KIND_CPU, "use the CPU samples; the default where there are any"),
    KIND("wall", KIND_WALL, "use the wall-clock samples"),
    KIND("alloc", KIND_ALLOC, "use the allocation samples"),
    KIND("live", KIND_LIVE, "use the samples of live objects"),
    KIND("lock", KIND_LOCK, "use the waits for locks"),
    KIND("holders", KIND_HOLDERS, "use the stacks of the threads that held the locks meanwhile"),
    KIND("trace", KIND_TRACE, "use the traced calls"),
    {"source", NULL, FOR_FILES, OPTION_TEXT, FIELD(source), "EVENT",
     "use these events, where several types measure the same; `jplumb info` lists them", .initial = 0},
    {"from", NULL, FOR_WINDOW, OPTION_TEXT, FIELD(from), "TIME",
     "leave out what came before: 30s after the start, -30s before the end, 14:05:00, or 2026-03-01T14:05:00Z", .initial = 0},
    {"to", NULL, FOR_WINDOW, OPTION_TEXT, FIELD(to), "TIME", "leave out what came after", .initial = 0},
    {"latency", NULL, FOR_WINDOW, OPTION_QUANTITY, FIELD(latency), "TIME",
     "keep only samples taken within spans or traced calls that lasted this long", QUANTITY_LATENCY, 0, 0, NO_END},
    {"span", NULL, FOR_WINDOW, OPTION_TEXT, FIELD(span), "WHICH",
     "keep only samples taken within these spans or traced calls: by name, with stars; by trace id; or by KEY=VALUE", .initial = 0},

    {"include", "-I", FOR_VIEW, OPTION_LIST, FIELD(include), "PATTERN",
     "keep only stacks with a frame that matches: '*HashMap*', or a regular expression; may be repeated", .initial = 0},
    {"exclude", "-X", FOR_VIEW, OPTION_LIST, FIELD(exclude), "PATTERN",
     "leave out stacks with a frame that matches; may be repeated", .initial = 0},
    {"state", NULL, FOR_VIEW, OPTION_CHOICE, FIELD(state), "|runnable|sleeping",
     "keep only the wall-clock samples in this state", .initial = STATE_ANY},
    VIEW("hide-idle", NULL, hide_idle, "leave idle pool threads and the JVM's own out of wall-clock samples"),
    VIEW("threads", "-t", by_thread, "keep threads apart"),
    VIEW("lines", NULL, by_line, "keep the lines of a method apart"),
    VIEW("total", NULL, total, "write nanoseconds or bytes in collapsed stacks, not numbers of samples"),
    VIEW("reverse", NULL, reverse, "put the innermost frame first"),
    VIEW("simple", NULL, simple, "leave out the packages of classes"),
    VIEW("norm", NULL, normalize, "leave out the numbers of lambdas and other generated classes"),
    VIEW("dot", NULL, dotted, "write packages with dots in collapsed stacks, as the other outputs do"),
    {"title", NULL, FOR_VIEW, OPTION_TEXT, FIELD(title), "TEXT", "the report's title", .initial = 0},
    {"minwidth", NULL, FOR_VIEW, OPTION_QUANTITY, FIELD(least_width), "PERCENT",
     "leave narrower frames out of the report's flame graph", QUANTITY_PERCENT, 0, 0, 100 * PERCENT},
    {"raw", NULL, FOR_VIEW | FOR_AUDIT, OPTION_SWITCH, FIELD(raw), "",
     "take the inlined frames as they were recorded, with no audit or repair", .initial = 0},
    {"cold", NULL, FOR_ANNOTATE, OPTION_SWITCH, FIELD(cold), "", "show all of the code, and not only the hot parts", .initial = 0},
    {"rows", "-n", FOR_VIEW | FOR_ANNOTATE | FOR_SLOW, OPTION_QUANTITY, FIELD(rows), "N",
     "rows in a table, or 0 for all; a file gets all by default, and annotate 3 compilations", QUANTITY_COUNT, 20, 0, NO_END},
    {"json", NULL, FOR_JSON, OPTION_SWITCH, FIELD(json), "", "print JSON", .initial = 0},
    {"fail-above", NULL, FOR_DIFF, OPTION_QUANTITY, FIELD(fail_above), "PERCENT",
     "exit with 1 if a method's rate has risen by more than this, beyond noise", QUANTITY_PERCENT, 0, 0, NO_END},
};
/* clang-format on */

const size_t option_count = COUNT_OF(option_table);
_Static_assert(COUNT_OF(option_table) <= 128, "Options.given has a bit for each row");

const char *const event_names[EVENT_METHOD] = {"cpu", "ctimer", "itimer", "wall", "alloc", "lock"};

const char unsupported_options[] = " nativemem jfrsync tree ";
