#include "cli/completion.h"

#include "cli/help.h"

static bool is_offered(const Option *option, unsigned scope) {
    return option->help && (option->scope & scope);
}

static void write_commands(const char *separator, Buffer *out) {
    for (size_t i = 0; i < command_count; i++) {
        buffer_printf(out, "%s%s", commands[i].name, *commands[i].name ? separator : "");
    }
    buffer_printf(out, "help");
}

static void write_choices(const Option *option, Buffer *out) {
    for (const char *at = help_values_of(option); *at; at++) {
        buffer_append_byte(out, *at == '|' ? ' ' : (uint8_t)*at);
    }
}

/* The part that bash and zsh share. From $typed, $previous and $current it sets $offers. If that is empty, the
 * shell completes file names. */
static void write_offers(Buffer *out) {
    buffer_printf(out, "    local word command= offers= options=\n    for word in \"${typed[@]}\"; do\n"
                       "        case $word in\n        --) return ;;\n        ");
    write_commands(" | ", out);
    buffer_printf(out, ") command=${command:-$word} ;;\n        esac\n    done\n    case $command in\n");
    for (const Command *command = commands; command < commands + command_count; command++) {
        buffer_printf(out, "    '%s') options='--help", command->name);
        FOR_EACH_OPTION(option) {
            if (is_offered(option, command->scope)) {
                buffer_printf(out, " --%s", option->name);
            }
        }
        buffer_printf(out, "' ;;\n");
    }
    buffer_printf(out, "    esac\n    case $previous in\n");
    FOR_EACH_OPTION(option) {
        if (is_offered(option, ~(unsigned)FOR_AGENT) && option->type == OPTION_CHOICE) {
            buffer_printf(out, "    --%s%s%s) offers='", option->name, option->flag ? " | " : "",
                          option->flag ? option->flag : "");
            write_choices(option, out);
            buffer_printf(out, "' ;;\n");
        }
    }
    buffer_printf(out, "    jplumb | */jplumb | help) offers='");
    write_commands(" ", out);
    buffer_printf(out, "' ;;\n    esac\n    case $current in\n    -*) offers=$options ;;\n    esac\n");
}

void completion_write_bash(Buffer *out) {
    buffer_printf(
        out, "_jplumb() {\n    local typed=(\"${COMP_WORDS[@]:1:COMP_CWORD-1}\") current=$2 previous=$3\n");
    write_offers(out);
    buffer_printf(out, "    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$current\")\n}\n"
                       "complete -o default -F _jplumb jplumb\n");
}

void completion_write_zsh(Buffer *out) {
    buffer_printf(
        out,
        "#compdef jplumb\n_jplumb_offer() {\n"
        "    local typed=(\"${(@)words[2,CURRENT-1]}\") current=$words[CURRENT] previous=$words[CURRENT-1]\n");
    write_offers(out);
    buffer_printf(out, "    compadd -- ${=offers} && offered=yes\n}\nlocal offered=\n_jplumb_offer\n[[ "
                       "$offered ]] || _files\n");
}

/* Empties the text. */
static void write_fish_description(Buffer *text, Buffer *out) {
    buffer_printf(out, " -d '");
    for (size_t i = 0; i < text->size; i++) {
        buffer_printf(out, text->data[i] == '\'' || text->data[i] == '\\' ? "\\%c" : "%c", text->data[i]);
    }
    buffer_printf(out, "'\n");
    buffer_free(text);
}

static void write_fish_condition(const Command *command, Buffer *out) {
    buffer_printf(out, "complete -c jplumb -n '%s__fish_seen_subcommand_from %s",
                  command && *command->name ? "" : "not ", command ? command->name : "");
    if (!command || !*command->name) {
        write_commands(" ", out);
    }
    buffer_printf(out, "'");
}

void completion_write_fish(Buffer *out) {
    Buffer description = {0};
    for (const Command *command = commands; command < commands + command_count; command++) {
        if (*command->name) {
            write_fish_condition(NULL, out);
            buffer_printf(out, " -f -a %s", command->name);
            buffer_printf(&description, "%s", command->purpose);
            write_fish_description(&description, out);
        }
        FOR_EACH_OPTION(option) {
            if (!is_offered(option, command->scope)) {
                continue;
            }
            write_fish_condition(command, out);
            buffer_printf(out, " -l %s", option->name);
            if (option->type == OPTION_CHOICE) {
                buffer_printf(out, " -x -a '");
                write_choices(option, out);
                buffer_printf(out, "'");
            }
            help_describe(option, &description);
            write_fish_description(&description, out);
        }
    }
}
