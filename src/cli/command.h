/* The commands, one file for each, and what the user typed for them. */
#pragma once

#include "options/options.h"

enum { EXIT_USAGE = 2 };

typedef struct {
    Options options;
    char **words; /* what is not an option; a NULL follows them */
    size_t word_count;
    bool named; /* whether a command was */
} Arguments;

int run_command(Arguments *arguments);
int timed_command(Arguments *arguments);
int control_command(Arguments *arguments);
int info_command(Arguments *arguments);
int top_command(Arguments *arguments);
int convert_command(Arguments *arguments);
int diff_command(Arguments *arguments);
int slow_command(Arguments *arguments);
int annotate_command(Arguments *arguments);

/* NULL but in the program jplumb-push, which is this one and libcurl. Loading that would slow every command. */
int push_command(Arguments *arguments) __attribute__((weak));

/* These print the error, and return the exit status. */
int failure(const Error *error);
int usage_error(const Error *error);

/* Writes a result to standard output, and frees it. Returns the exit status. */
int print_result(Buffer *text);

bool wants_colour(int fd);

/* Finds another of our files, such as "lib/libjplumb.so", from where the command is. */
bool find_installed(const char *name, char path[PATH_MAX], Error *error);
