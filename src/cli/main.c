/* Finds the command in what was typed, and reads its options. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/spelling.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "cli/man_page.h"
#include "cli/output.h"
#include "cli/page.h"
#include "cli/resources.h"

typedef struct {
    char name[64];
    const char *value; /* if it is joined to the name */
} CommandFlag;

static bool is_flag(const char *word) {
    return word[0] == '-' && word[1] && strcmp(word, "--") != 0;
}

/* Takes `--name=value`, `-d30` and `-name` as well as the usual forms. */
static CommandFlag split_flag(const char *word) {
    CommandFlag flag = {.value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL};
    snprintf(flag.name, sizeof flag.name, "%.*s", (int)strcspn(word, "="), word);
    if (word[1] != '-' && word[2] >= '0' && word[2] <= '9') {
        flag.name[2] = '\0';
        flag.value = word + 2;
    }
    return flag;
}

/* Whether the next argument is the option's value. An optional interval is taken only if it is a number. */
static bool takes_value(const Option *option, const char *next) {
    return option && *option->values && next && strcmp(next, "--") != 0 &&
           (option->type != OPTION_INTERVAL || strchr("0123456789.", *next)) &&
           !(option->usual && is_flag(next));
}

/* As with async-profiler, options may come before the subcommand. Returns the position of the first argument
 * that is not an option, or 0. */
static int first_plain_word(int count, char **words) {
    for (int i = 1; i < count && strcmp(words[i], "--") != 0; i++) {
        if (!is_flag(words[i])) {
            return i;
        }
        CommandFlag flag = split_flag(words[i]);
        i += !flag.value &&
             takes_value(option_find(flag.name, ~(unsigned)FOR_AGENT, &(Error){""}), words[i + 1]);
    }
    return 0;
}

static const Command *command_named(const char *name) {
    for (const Command *command = commands; command < commands + command_count; command++) {
        if (strcmp(command->name, name) == 0) {
            return command;
        }
    }
    return NULL;
}

static bool asks_for(const char *word, const char *flag, const char *name) {
    return word && (strcmp(word, flag) == 0 || strcmp(word, name) == 0);
}

typedef enum { PARSED, INVALID, WANTS_HELP } ParseResult;

/* In `--alloc 4711` or `--jfrsync 4711` the number is the option's value, unless the command would then lack a
 * pid. */
typedef struct {
    const Option *option;
    char *number;
} AmbiguousNumber;

static bool resolve_ambiguous(AmbiguousNumber ambiguous, bool is_pid, Arguments *arguments, Error *error) {
    if (ambiguous.option && is_pid) {
        arguments->words[arguments->word_count++] = ambiguous.number;
    }
    return !ambiguous.option ||
           options_set(&arguments->options, ambiguous.option, is_pid ? NULL : ambiguous.number, error);
}

/* Moves the arguments that are not options to the front of `words`. For `run`, the first of them starts the
 * child's command line. */
static ParseResult parse(const Command *command, char **words, Arguments *arguments, Error *error) {
    bool plain_from_here = false;
    AmbiguousNumber ambiguous = {0};
    arguments->words = words;
    for (char **at = words; *at; at++) {
        if (!plain_from_here && strcmp(*at, "--") == 0) {
            plain_from_here = true;
        } else if (plain_from_here || !is_flag(*at)) {
            words[arguments->word_count++] = *at;
            plain_from_here |= command->run == run_command;
        } else if (asks_for(*at, "-h", "--help")) {
            return WANTS_HELP;
        } else {
            CommandFlag flag = split_flag(*at);
            const Option *option = option_find(flag.name, command->scope, error);
            bool separate = !flag.value && takes_value(option, at[1]);
            if (separate && *option->values == '[' && !at[1][strspn(at[1], "0123456789")]) {
                if (!resolve_ambiguous(ambiguous, false, arguments, error)) {
                    return INVALID;
                }
                ambiguous = (AmbiguousNumber){option, *++at};
            } else if (!option ||
                       !options_set(&arguments->options, option, separate ? *++at : flag.value, error)) {
                return INVALID;
            }
        }
    }
    bool resolved =
        resolve_ambiguous(ambiguous, !arguments->word_count && command->run != run_command, arguments, error);
    words[arguments->word_count] = NULL;
    return resolved ? PARSED : INVALID;
}

/* Without a subcommand, the argument names a JVM, and -d is required. */
static bool check_words(const Command *command, const Arguments *arguments, Error *error) {
    if (!*command->name && arguments->word_count && !arguments->options.duration) {
        Suggestion nearest = suggestion_for(arguments->words[0]);
        for (const Command *each = commands; each < commands + command_count; each++) {
            if (*each->name) {
                suggestion_consider(&nearest, each->name);
            }
        }
        if (nearest.best) {
            return fail(error, "unknown command '%s'; did you mean '%s'?", nearest.typed, nearest.best);
        }
        return fail(
            error, "'%s' is not a command; to profile a JVM of that pid or name, say for how long, as in -d 30",
            nearest.typed);
    }
    return (arguments->word_count >= command->least_words && arguments->word_count <= command->most_words) ||
           fail(error, "usage: jplumb %s%s%s", command->name, *command->name ? " " : "", command->usage);
}

static void write_help(const char *topic, Buffer *text) {
    static const struct {
        const char *topic;
        void (*write)(Buffer *out);
    } forms[] = {{"options", help_write_reference}, {"--markdown", help_write_reference},
                 {"--man", man_page_write},         {"--bash", completion_write_bash},
                 {"--zsh", completion_write_zsh},   {"--fish", completion_write_fish}};
    for (size_t i = 0; topic && i < COUNT_OF(forms); i++) {
        if (strcmp(topic, forms[i].topic) == 0) {
            forms[i].write(text);
            return;
        }
    }
    help_write(topic ? command_named(topic) : NULL, text);
}

static int exec_push_program(char **words) {
    char path[PATH_MAX];
    Error error;
    if (find_installed("libexec/jplumb-push", path, &error)) {
        execv(path, words);
        error_set(&error, "cannot run %s: %m", path);
    }
    return failure(&error);
}

int main(int count, char **words) {
    Arguments arguments = {0};
    Buffer text = {0};
    Error error;
    resources_claim();
    output_fail_if_input_is_lost();
    if (asks_for(words[1], "-v", "--version") || asks_for(words[1], "-V", "version")) {
        buffer_printf(&text, "jplumb %s\n", JPLUMB_VERSION);
        return print_result(&text);
    }
    if (count > 1 && strcmp(words[1], "help") == 0) {
        write_help(words[2], &text);
        return print_result(&text);
    }
    int position = first_plain_word(count, words);
    const Command *named = position && *words[position] ? command_named(words[position]) : NULL;
    const Command *command = named ? named : command_named("");
    if (!command->run) {
        return exec_push_program(words);
    }
    if (named) {
        memmove(words + position, words + position + 1, (size_t)(count - position) * sizeof *words);
    }
    options_init(&arguments.options);
    arguments.options.action = command->action;
    arguments.named = named != NULL;
    ParseResult result = parse(command, words + 1, &arguments, &error);
    if (result == WANTS_HELP) {
        help_write(named, &text);
        return print_result(&text);
    }
    bool valid = result == PARSED && check_words(command, &arguments, &error) &&
                 options_check(&arguments.options, &error) &&
                 page_check(&arguments.options,
                            command->run == convert_command ? arguments.words[arguments.word_count - 1]
                                                            : arguments.options.file,
                            &error);
    options_warn_of_ignored(&arguments.options);
    return valid ? command->run(&arguments) : usage_error(&error);
}
