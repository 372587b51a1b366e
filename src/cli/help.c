#include "cli/help.h"

enum { PURPOSE_COLUMN = 26, LINE_WIDTH = 100 };

const OptionGroup option_groups[] = {
    {FOR_RECORDING | FOR_TIMED | FOR_RUN, "Recording", "For `run`, `start`, `resume`, `-d` and the agent."},
    {FOR_OUTPUT | FOR_FORMAT | FOR_DUMP | FOR_SEARCH, "Output", "Also for `dump` and `stop`."},
    {FOR_FILES | FOR_KIND | FOR_WINDOW, "Choosing samples",
     "For `top`, `convert` and `diff`. `dump` and `stop` take a kind too. `explain` and `slow` take `from`, "
     "`to`, "
     "`latency` and `span`, and `events` takes `from` and `to`."},
    {FOR_VIEW | FOR_JSON | FOR_DIFF | FOR_ANNOTATE | FOR_TOP | FOR_PAGE | FOR_EVENTS, "Showing stacks",
     "For any output but JFR, to which only `raw` applies. `explain` and `slow` take `mine` too."},
    {FOR_PUSH, "Sending", "For `push`."},
    {FOR_AGENT, "Agent commands", "Only in an agent string."},
};

const size_t option_group_count = COUNT_OF(option_groups);

const char *help_values_of(const Option *option) {
    return option->values + (*option->values == '|');
}

void help_describe(const Option *option, Buffer *out) {
    buffer_printf(out, "%s", option->help);
    if (option->type <= OPTION_INTERVAL && option->initial) {
        buffer_printf(out, " (%s %s)", option->type == OPTION_INTERVAL ? "without a value," : "default",
                      quantity_exact(option->quantity, option->initial).text);
    }
}

/* Appends the text, wrapped and indented, to the line that began at offset `start`. */
static void append_wrapped(const char *text, size_t start, Buffer *out) {
    size_t column = out->size - start;
    for (size_t length; *text; text += length + (text[length] == ' ')) {
        length = strcspn(text, " ");
        if (column >= PURPOSE_COLUMN && (column + length >= LINE_WIDTH || out->size - start == column)) {
            buffer_printf(out, "\n");
            column = 0;
        }
        int indent = column < PURPOSE_COLUMN ? PURPOSE_COLUMN - (int)column : 1;
        buffer_printf(out, "%*s%.*s", indent, "", (int)length, text);
        column += (size_t)indent + length;
        start = 0;
    }
    buffer_printf(out, "\n");
}

static void write_options(unsigned scope, Buffer *out) {
    Buffer help = {0};
    FOR_EACH_OPTION(option) {
        if (option->help && (option->scope & scope)) {
            size_t start = out->size;
            buffer_printf(out, "  %s%s--%s %s", option->flag ? option->flag : "", option->flag ? ", " : "",
                          option->name, help_values_of(option));
            buffer_clear(&help);
            help_describe(option, &help);
            append_wrapped(buffer_text(&help).data, start, out);
        }
    }
    buffer_free(&help);
}

static void write_usage(const Command *command, Buffer *out) {
    buffer_printf(out, "  jplumb %s%s%s\n      %s\n", command->name, *command->name ? " " : "", command->usage,
                  command->purpose);
}

void help_write(const Command *command, Buffer *out) {
    unsigned scope = 0;
    buffer_printf(out, "%sUsage:\n",
                  command ? "" : "jplumb " JPLUMB_VERSION ": a sampling profiler for the JVM\n\n");
    for (const Command *each = commands; each < commands + command_count; each++) {
        if (!command || each == command) {
            write_usage(each, out);
            scope |= each->scope;
        }
    }
    buffer_printf(out, "%s", scope ? "\nOptions:\n" : "");
    write_options(scope, out);
    if (!command) {
        buffer_printf(out,
                      "\nA FILE is a JFR recording or collapsed stacks, compressed or not; a folder of them; "
                      "or - for standard input.\n"
                      "`jplumb COMMAND --help` lists the options of one command.\n");
    }
}

static void write_reference_row(const Option *option, Buffer *out) {
    Buffer values = {0};
    for (const char *at = help_values_of(option); *at; at++) {
        buffer_printf(&values, *at == '|' ? "\\%c" : "%c", *at);
    }
    buffer_printf(out, "| `%s%s%s`", option->name, values.size ? "=" : "", buffer_text(&values).data);
    if (option->flag) {
        buffer_printf(out, ", `%s`", option->flag);
    }
    buffer_printf(out, " | ");
    help_describe(option, out);
    buffer_printf(out, " |\n");
    buffer_free(&values);
}

void help_write_reference(Buffer *out) {
    buffer_printf(
        out,
        "# Options\n\n<!-- Made by `make docs` from src/options/option_table.c. -->\n\n"
        "Write `--interval 1ms` on the command line, and `interval=1ms` in an agent string:\n\n"
        "    java -agentpath:/usr/local/lib/libjplumb.so=start,interval=1ms,file=app.jfr ...\n\n"
        "Case and dashes in names make no difference. Within a value of an agent string, `%%,` is a comma\n"
        "and `%%%%` a percent sign.\n"
        "A time takes `ns`, `us`, `ms`, `s`, `m`, `h` or `d`. A bare number is nanoseconds for `interval`,\n"
        "`wall` and `lock`, milliseconds for `from`, `to` and `latency`, and seconds for the rest.\nA size "
        "takes `k`, `m` or "
        "`g`.\n");
    for (size_t i = 0; i < option_group_count; i++) {
        buffer_printf(out, "\n## %s\n\n%s\n\n| Option | Meaning |\n|---|---|\n", option_groups[i].heading,
                      option_groups[i].where);
        FOR_EACH_OPTION(option) {
            if (option->help && (option->scope & option_groups[i].scope)) {
                write_reference_row(option, out);
            }
        }
    }
}
