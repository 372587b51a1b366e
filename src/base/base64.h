/* Bytes as text, by RFC 4648, with padding. */
#pragma once

#include "base/buffer.h"

void base64_encode(Text bytes, Buffer *out);

/* Passes over anything that is no digit. */
void base64_decode(Text text, Buffer *out);
