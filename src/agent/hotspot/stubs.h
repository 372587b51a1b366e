/* Names for generated code that is no Java method. */
#pragma once

#include "agent/native/libraries.h"
#include "base/buffer.h"

/* Appends the name of the routine at `pc`, such as `jbyte_arraycopy`, or else that of its blob. */
bool stub_name(Libraries *libraries, Address pc, Buffer *name);
