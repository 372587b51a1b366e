/* Bytes as text, by RFC 4648, with padding. */
#pragma once

#include "base/buffer.h"

void base64_encode(Text bytes, Buffer *out);

/* Skips every character that is not in the base64 alphabet. */
void base64_decode(Text text, Buffer *out);
