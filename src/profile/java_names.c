#include "profile/java_names.h"

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

/* Where a hidden class's address or number starts: "/0x7f", "+0x7f", ".123". No package starts with a digit. */
static size_t hidden_suffix(Text name) {
    size_t at = 0;
    while (at + 1 < name.size &&
           !(name.data[at] && strchr("/+.", name.data[at]) && is_digit(name.data[at + 1]))) {
        at++;
    }
    return at + 1 < name.size ? at : name.size;
}

static Text without_serial_number(Text name) {
    static const struct {
        const char *ending;
        size_t dropped;
    } generated[] = {
        {"$$Lambda$", 1}, {"$Proxy", 0}, {"GeneratedMethodAccessor", 0}, {"GeneratedConstructorAccessor", 0}};
    Text stem = name;
    while (stem.size && is_digit(stem.data[stem.size - 1])) {
        stem.size--;
    }
    for (size_t i = 0; i < COUNT_OF(generated); i++) {
        if (text_ends_with(stem, generated[i].ending)) {
            return (Text){stem.data, stem.size - generated[i].dropped};
        }
    }
    return name;
}

static void append_plain_class(const Profile *profile, Text name, Buffer *out) {
    Text stem = {name.data, hidden_suffix(name)};
    Text suffix = text_after(name, profile->options->normalize ? name.size : stem.size);
    stem = profile->options->normalize ? without_serial_number(stem) : stem;
    size_t start = out->size;
    for (size_t i = 0; i < stem.size; i++) {
        bool separator = stem.data[i] == '/' || stem.data[i] == '.';
        if (separator && profile->options->simple) {
            out->size = start;
        } else {
            buffer_append_byte(out, separator && !profile->detail.slashes ? '.' : (uint8_t)stem.data[i]);
        }
    }
    buffer_append_text(out, suffix);
}

void java_append_class(const Profile *profile, Text name, Buffer *out) {
    static const char letters[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    size_t dimensions = 0;
    while (dimensions < name.size && name.data[dimensions] == '[') {
        dimensions++;
    }
    Text element = text_after(name, dimensions);
    const char *letter =
        dimensions && element.size == 1 ? memchr(letters, *element.data, sizeof letters - 1) : NULL;
    if (letter) {
        buffer_append_text(out, text_of(primitives[letter - letters]));
    } else if (dimensions && text_starts_with(element, "L") && text_ends_with(element, ";")) {
        append_plain_class(profile, (Text){element.data + 1, element.size - 2}, out);
    } else {
        append_plain_class(profile, element, out);
    }
    for (; dimensions > 0; dimensions--) {
        buffer_append_text(out, text_of("[]"));
    }
}

void java_append_method(const Profile *profile, Text name, Buffer *out) {
    const char *dot = memrchr(name.data, '.', name.size);
    size_t class_size = dot ? (size_t)(dot - name.data) : 0;
    java_append_class(profile, (Text){name.data, class_size}, out);
    buffer_append_text(out, text_after(name, class_size));
}
