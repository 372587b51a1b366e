#include "cli/command_table.h"

#define FOR_RESULT (FOR_OUTPUT | FOR_SEARCH | FOR_FORMAT | FOR_VIEW)
#define FOR_STACKS (FOR_FILES | FOR_WINDOW | FOR_KIND | FOR_VIEW)
#define CONTROL(word, options, which, text)                                                                    \
    { word, "[options] PID|NAME", text, options, 0, 1, which, control_command }

const Command commands[] = {
    {"run", "[options] -- COMMAND...", "launch a program, and profile each JVM that it starts",
     FOR_RECORDING | FOR_RESULT | FOR_PAGE | FOR_RUN, 1, SIZE_MAX, ACTION_START, run_command},
    {"", "[options] -d TIME PID|NAME", "profile a running JVM for a while",
     FOR_RECORDING | FOR_RESULT | FOR_PAGE | FOR_TIMED, 0, 1, ACTION_START, timed_command},
    CONTROL("start", FOR_RECORDING | FOR_RESULT, ACTION_START,
            "start recording in a running JVM, or add kinds of sample to its recording"),
    CONTROL("resume", FOR_RECORDING | FOR_RESULT, ACTION_RESUME, "continue a recording that was stopped"),
    CONTROL("stop", FOR_RESULT | FOR_PAGE | FOR_KIND, ACTION_STOP, "stop recording"),
    CONTROL("dump", FOR_RESULT | FOR_PAGE | FOR_KIND | FOR_DUMP, ACTION_DUMP,
            "save what has been recorded, and keep recording"),
    CONTROL("status", FOR_JSON, ACTION_STATUS, "describe the recording, and how much it has recorded and lost"),
    CONTROL("list", 0, ACTION_LIST, "list the events that work in a JVM; with no JVM, list the JVMs"),
    {"explain", "[options] FILE...", "say what is wrong, what it costs, and what to try",
     FOR_SLOW | FOR_WINDOW | FOR_AUDIT | FOR_JSON, 1, SIZE_MAX, ACTION_NONE, explain_command},
    {"info", "[options] FILE...", "say what a recording holds, and how far to trust it", FOR_AUDIT | FOR_JSON,
     1, SIZE_MAX, ACTION_NONE, info_command},
    {"events", "[options] FILE... [TYPE]",
     "list the types of event, or print the events of one as a table, JSON lines or CSV",
     FOR_EVENTS | FOR_RANGE | FOR_JSON, 1, SIZE_MAX, ACTION_NONE, events_command},
    {"top", "[options] FILE...", "show the hot methods or lines", FOR_STACKS | FOR_TOP | FOR_JSON, 1, SIZE_MAX,
     ACTION_NONE, top_command},
    {"convert", "[options] FILE... OUT", "write .html, .collapsed, .pb.gz, .otlp, .txt or .jfr",
     FOR_STACKS | FOR_FORMAT | FOR_PAGE, 2, SIZE_MAX, ACTION_NONE, convert_command},
    {"diff", "[options] BEFORE AFTER [OUT.html]", "compare the rates of two recordings",
     FOR_STACKS | FOR_JSON | FOR_DIFF, 2, 3, ACTION_NONE, diff_command},
    {"slow", "[options] FILE...", "say why the slowest requests, spans and traced calls were slow",
     FOR_SLOW | FOR_WINDOW | FOR_AUDIT | FOR_JSON, 1, SIZE_MAX, ACTION_NONE, slow_command},
    {"annotate", "[options] FILE... METHOD", "show a hot method's machine code beside its Java lines",
     FOR_ANNOTATE | FOR_JSON, 2, SIZE_MAX, ACTION_NONE, annotate_command},
    {"push", "[options] FILE|DIR...", "send recordings to an OTLP endpoint or to Pyroscope", FOR_PUSH, 1,
     SIZE_MAX, ACTION_NONE, push_command},
};

const size_t command_count = COUNT_OF(commands);
