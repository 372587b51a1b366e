#include "base/descriptor.h"

Text descriptor_next_parameter(Text *rest) {
    *rest = text_after(*rest, text_starts_with(*rest, "("));
    Text element = *rest;
    while (text_starts_with(element, "[")) {
        element = text_after(element, 1);
    }
    const char *last = text_starts_with(element, "L") ? memchr(element.data, ';', element.size)
                       : element.size && *element.data && strchr("BCDFIJSZ", *element.data) ? element.data
                                                                                            : NULL;
    Text type = {rest->data, last ? (size_t)(last + 1 - rest->data) : 0};
    *rest = text_after(*rest, type.size);
    return type;
}
