/* jplumb(1), from the tables of commands and options. */
#pragma once

#include "base/buffer.h"

void man_page_write(Buffer *out);
