/* The table of commands, from which main.c dispatches, and the help, man page and completions are made. */
#pragma once

#include "cli/command.h"

typedef struct {
    const char *name, *usage, *purpose;
    unsigned scope;
    size_t least_words, most_words;
    Action action;
    int (*run)(Arguments *arguments); /* returns the exit status */
} Command;

extern const Command commands[];
extern const size_t command_count;
