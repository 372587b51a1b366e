/* Help, from the tables of commands and options. */
#pragma once

#include "cli/command_table.h"

typedef struct {
    unsigned scope;
    const char *heading, *where;
} OptionGroup;

extern const OptionGroup option_groups[];
extern const size_t option_group_count;

/* What stands after an option's name: a word such as FILE, or choices between bars. Empty for a switch. */
const char *help_values_of(const Option *option);

/* Appends what it is for, and its default. */
void help_describe(const Option *option, Buffer *out);

/* For one command, or for all if it is NULL. */
void help_write(const Command *command, Buffer *out);

/* The text of docs/options.md. */
void help_write_reference(Buffer *out);
