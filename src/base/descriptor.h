/* A method's descriptor, as in "(I[Ljava/lang/String;)V". It need not be valid. */
#pragma once

#include "base/buffer.h"

/* Takes the next parameter's type off the front. After the last it returns empty text, and what is left of a
 * valid descriptor begins with ")". */
Text descriptor_next_parameter(Text *rest);
