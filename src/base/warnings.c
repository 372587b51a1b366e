#include "base/warnings.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/message.h"

enum { MOST_WARNINGS = 30 };

void warn(Warnings *warnings, const char *format, ...) {
    if (!warnings) {
        return;
    }
    Message sentence = {"there are more warnings than these"};
    if (interner_count(warnings) < MOST_WARNINGS) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(sentence.text, sizeof sentence.text, format, arguments);
        va_end(arguments);
    }
    interner_add_text(warnings, text_of(sentence.text));
}
