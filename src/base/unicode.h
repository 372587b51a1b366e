/* Names arrive in the JVM's modified UTF-8, or as any bytes at all, and leave as text. */
#pragma once

#include "base/interner.h"

/* Takes one character from the front of non-empty text in standard or modified UTF-8.
 * A byte that is neither gives U+FFFD. */
uint32_t unicode_take(Text *text);

/* At most so many bytes of the text, and no part of a character. */
Text unicode_cut(Text text, size_t most);

void unicode_append(Buffer *out, uint32_t character);

/* Appends the text as standard UTF-8. */
void unicode_append_standard(Buffer *out, Text text);

/* Appends the text as the modified UTF-8 that JNI takes. */
void unicode_append_modified(Buffer *out, Text text);

/* Appends the text as a JSON string, which is also safe inside an HTML script element. */
void unicode_append_json(Buffer *out, Text text);

/* Appends the text with characters that would drive a terminal or break a line spelt out, as in `\x1b`. */
void unicode_append_printable(Buffer *out, Text text);
