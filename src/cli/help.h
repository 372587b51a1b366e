/* Help, from the tables of commands and options. */
#pragma once

#include "cli/command.h"

/* For one command, or for all if it is NULL. */
void help_write(const Command *command, Buffer *out);

/* The text of docs/options.md. */
void help_write_reference(Buffer *out);
