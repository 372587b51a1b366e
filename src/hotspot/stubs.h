/* Names for generated code that is no Java method. */
#pragma once

#include "base/buffer.h"
#include "native/libraries.h"

/* Appends the name of the routine at `pc`, such as `jbyte_arraycopy`, or else that of its blob. */
bool stub_name(Libraries *libraries, Address pc, Buffer *name);
