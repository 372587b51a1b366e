/* The `jplumb` command. main.c finds the subcommand in command_table.h, parses its options, and calls its
 * function below. Each has a file of its name, except that control.c serves start, resume, stop, dump, status
 * and list, and timed.c serves -d. A new subcommand is a file, a declaration here and a row in the table.
 * help.h, man_page.h and completion.h are made from that table and the table of options.
 *
 * Subcommands that read recordings use inputs.h and output.h, and page.h adds source and machine code to the
 * report. Those that talk to a running JVM use session.h. `run` launches a program (run.c), attaches to its
 * JVMs if it must (run_attach.h), and finishes their files (run_files.h). command.c has the helpers that they
 * all share. */
#pragma once

#include "options/options.h"

enum { EXIT_USAGE = 2 };

typedef struct {
    Options options;
    char **words; /* the arguments that are not options; a NULL follows them */
    size_t word_count;
    bool named; /* whether a subcommand was typed */
} Arguments;

int run_command(Arguments *arguments);
int timed_command(Arguments *arguments);
int control_command(Arguments *arguments);
int info_command(Arguments *arguments);
int events_command(Arguments *arguments);
int explain_command(Arguments *arguments);
int top_command(Arguments *arguments);
int convert_command(Arguments *arguments);
int diff_command(Arguments *arguments);
int slow_command(Arguments *arguments);
int annotate_command(Arguments *arguments);

/* Linked only into jplumb-push, which is this program with libcurl, and NULL elsewhere. Loading libcurl would
 * slow every command. */
int push_command(Arguments *arguments) __attribute__((weak));

/* These print the error, and return the exit status. */
int failure(const Error *error);
int usage_error(const Error *error);

/* Writes a result to standard output, and frees it. Returns the exit status. */
int print_result(Buffer *text);

bool wants_colour(int fd);

/* Finds another of our files, such as "lib/libjplumb.so", from where the command is. */
bool find_installed(const char *name, char path[PATH_MAX], Error *error);
