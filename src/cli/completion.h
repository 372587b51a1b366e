/* Scripts with which shells complete our commands, each one's options, and their choices. */
#pragma once

#include "base/buffer.h"

void completion_write_bash(Buffer *out);
void completion_write_zsh(Buffer *out);
void completion_write_fish(Buffer *out);
