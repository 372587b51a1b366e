/* A line of text that is held by value, so that it can be returned and needs no freeing. A zeroed Message is
 * empty, and text that does not fit is cut. For the reason why something failed, use an Error. */
#pragma once

typedef struct {
    char text[1024];
} Message;

/* Sets the text, which may quote the message's own earlier text. Leaves errno as it was. */
void message_set(Message *message, const char *format, ...) __attribute__((format(printf, 2, 3)));
