/* HotSpot has renamed its stubs several times. Recordings have one name for each, so that those of different
 * JDKs can be compared. */
#pragma once

#include "base/buffer.h"

/* As jbyte_arraycopy for "Stub Generator jbyte_arraycopy_stub". It is a part of `name`, or a constant. */
Text stub_plain_name(Text name);
