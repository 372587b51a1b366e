#pragma once

#include "base/buffer.h"

/* Appends a C++ or Rust symbol as its source spells it, without parameters, and any other as it is.
 * Pieces that the compiler split off, such as `f.cold`, get their function's name. Returns whether it was
 * mangled. */
bool demangle(const char *symbol, Buffer *out);
