#include "cli/man_page.h"

#include "cli/help.h"

/* As a line of its own. Text between backticks is bold. */
static void write_line(const char *text, Buffer *out) {
    bool is_bold = false;
    buffer_printf(out, "\\&");
    for (; *text; text++) {
        if (*text == '`') {
            buffer_printf(out, "\\f%c", (is_bold = !is_bold) ? 'B' : 'R');
        } else if (*text == '\\' || *text == '-') {
            buffer_printf(out, "\\%c", *text == '-' ? '-' : 'e');
        } else {
            buffer_append_byte(out, (uint8_t)*text);
        }
    }
    buffer_printf(out, "\n");
}

/* Empties both. */
static void write_entry(Buffer *term, Buffer *meaning, Buffer *out) {
    buffer_printf(out, ".TP\n");
    write_line(buffer_text(term).data, out);
    write_line(buffer_text(meaning).data, out);
    out->failed |= term->failed || meaning->failed;
    buffer_free(term);
    buffer_free(meaning);
}

static void write_group(const OptionGroup *group, Buffer *out) {
    buffer_printf(out, ".SS %s\n", group->heading);
    write_line(group->where, out);
    FOR_EACH_OPTION(option) {
        if (option->help && (option->scope & group->scope)) {
            Buffer term = {0}, meaning = {0};
            bool is_word = option->scope == FOR_AGENT;
            const char *values = help_values_of(option);
            buffer_printf(&term, "`%s%s%s%s`%s%s", option->flag ? option->flag : "", option->flag ? ", " : "",
                          is_word ? "" : "--", option->name,
                          !*values  ? ""
                          : is_word ? "="
                                    : " ",
                          values);
            help_describe(option, &meaning);
            write_entry(&term, &meaning, out);
        }
    }
}

void man_page_write(Buffer *out) {
    buffer_printf(out, ".TH JPLUMB 1 \"\" \"jplumb " JPLUMB_VERSION "\"\n.nh\n.ad l\n"
                       ".SH NAME\njplumb \\- a sampling profiler for the JVM\n.SH SYNOPSIS\n");
    for (const Command *command = commands; command < commands + command_count; command++) {
        Buffer term = {0}, meaning = {0};
        buffer_printf(&term, "`jplumb%s%s` %s", *command->name ? " " : "", command->name, command->usage);
        buffer_printf(&meaning, "%s", command->purpose);
        write_entry(&term, &meaning, out);
    }
    buffer_printf(out, ".SH OPTIONS\n");
    write_line("What is `--interval 1ms` on the command line is `interval=1ms` in an agent string:", out);
    buffer_printf(out, ".IP\n");
    write_line("java -agentpath:/usr/lib/libjplumb.so=start,interval=1ms ...", out);
    for (size_t i = 0; i < option_group_count; i++) {
        write_group(&option_groups[i], out);
    }
    buffer_printf(out, ".SH EXIT STATUS\n");
    write_line("0 for success, 1 for a failure, and 2 for a mistake on the command line. `run` gives the "
               "status of the "
               "program that it launched.",
               out);
    buffer_printf(out, ".SH SEE ALSO\n");
    write_line("The manual in share/doc/jplumb, under the folder that jplumb was installed in.", out);
}
