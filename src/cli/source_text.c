#include "cli/source_text.h"

#include <ctype.h>

#include "base/libc.h"
#include "base/unicode.h"

typedef enum { UTF8, LATIN1, UTF16_LITTLE, UTF16_BIG } TextEncoding;

static bool is_utf8(Text text) {
    enum { REPLACEMENT = 0xfffd };
    while (text.size) {
        size_t before = text.size;
        if (unicode_take(&text) == REPLACEMENT && before - text.size == 1) {
            return false;
        }
    }
    return true;
}

/* Half of a surrogate pair is returned as it is. Two in a row are modified UTF-8, which the page's writer
 * takes. */
static uint32_t take_character(Text *bytes, TextEncoding encoding) {
    if (encoding == UTF8) {
        return unicode_take(bytes);
    }
    const uint8_t *at = (const uint8_t *)bytes->data;
    size_t size = encoding == LATIN1 || bytes->size == 1 ? 1 : 2;
    *bytes = text_after(*bytes, size);
    return size == 1 ? at[0] : (uint32_t)at[encoding == UTF16_LITTLE] << 8 | at[encoding == UTF16_BIG];
}

static void begin_line(SourceText *source) {
    buffer_append(&source->starts, &(uint32_t){(uint32_t)source->text.size}, sizeof(uint32_t));
}

static void end_line(SourceText *source) {
    Buffer *text = &source->text;
    while (text->size && isblank(text->data[text->size - 1])) {
        text->size--;
    }
    buffer_append_byte(text, '\n');
    begin_line(source);
}

void source_text_decode(SourceText *source, Text bytes) {
    bytes = text_after(bytes, text_starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0);
    TextEncoding encoding = text_starts_with(bytes, "\xff\xfe")   ? UTF16_LITTLE
                            : text_starts_with(bytes, "\xfe\xff") ? UTF16_BIG
                            : is_utf8(bytes)                      ? UTF8
                                                                  : LATIN1;
    bytes = text_after(bytes, encoding >= UTF16_LITTLE ? 2 : 0);
    buffer_clear(&source->text);
    buffer_clear(&source->starts);
    begin_line(source);
    for (uint32_t previous = '\n'; bytes.size || (previous != '\n' && previous != '\r');) {
        uint32_t character = bytes.size ? take_character(&bytes, encoding) : '\n';
        if (character == '\r' || (character == '\n' && previous != '\r')) {
            end_line(source);
        } else if (character != '\n') {
            unicode_append(&source->text, character);
        }
        previous = character;
    }
}

void source_text_free(SourceText *source) {
    buffer_free(&source->text);
    buffer_free(&source->starts);
}

typedef struct {
    Text rest;
    Language language;
    Buffer package; /* with a dot after it */
    void (*found)(void *state, Text name);
    void *state;
} Scanner;

static bool is_in_name(char character) {
    return isalnum((uint8_t)character) || character == '_' || character == '$' || character == '`' ||
           (uint8_t)character >= 0x80;
}

/* The size up to and with `end`, which is looked for from `start` on. A line's end closes what is left open, if
 * it must be within one. */
static size_t size_until(Text text, size_t start, const char *end, bool has_escapes) {
    for (size_t at = start; at < text.size; at += has_escapes && text.data[at] == '\\' ? 2 : 1) {
        if (text_starts_with(text_after(text, at), end) || (!end[1] && text.data[at] == '\n')) {
            return at + strlen(end);
        }
    }
    return text.size;
}

static size_t token_size(const Scanner *scanner) {
    Text rest = scanner->rest;
    size_t size = 0;
    while (size < rest.size && is_in_name(rest.data[size])) {
        size++;
    }
    bool is_character = *rest.data == '\'' && rest.size > 2 && (rest.data[1] == '\\' || rest.data[2] == '\'');
    return size                           ? size
           : text_starts_with(rest, "//") ? size_until(rest, 2, "\n", false)
           : text_starts_with(rest, "/*") ? size_until(rest, 2, "*/", false)
           : text_starts_with(rest, "\"\"\"")
               ? size_until(rest, 3, "\"\"\"", scanner->language == LANGUAGE_JAVA)
           : *rest.data == '"' ? size_until(rest, 1, "\"", true)
           : is_character      ? size_until(rest, 1, "'", true)
                               : 1;
}

/* A name, a literal, or one other character. Empty at the end. */
static Text take_token(Scanner *scanner) {
    while (scanner->rest.size) {
        Text token = {scanner->rest.data, token_size(scanner)};
        scanner->rest = text_after(scanner->rest, token.size);
        if ((uint8_t)*token.data > ' ' && !text_starts_with(token, "//") && !text_starts_with(token, "/*")) {
            return token;
        }
    }
    return text_of("");
}

static bool take_if(Scanner *scanner, const char *expected) {
    Text before = scanner->rest;
    bool is_next = text_is(take_token(scanner), expected);
    scanner->rest = is_next ? scanner->rest : before;
    return is_next;
}

static void append_name(Text name, Buffer *out) {
    for (size_t i = 0; i < name.size; i++) {
        buffer_append(out, name.data + i, name.data[i] != '`' && name.data[i] != '"');
    }
}

static void report(Scanner *scanner, Text name, const char *suffix) {
    Buffer *full = &scanner->package;
    size_t size = full->size;
    append_name(name, full);
    if (*suffix == 'K' && full->size > size) {
        full->data[size] = (uint8_t)toupper(full->data[size]);
    }
    buffer_append_text(full, text_of(suffix));
    scanner->found(scanner->state, buffer_text(full));
    full->size = size;
}

/* In Scala, each further clause goes on from the last, and a package object is a class named "package". */
static void take_package(Scanner *scanner) {
    size_t size = scanner->package.size;
    bool is_object = scanner->language == LANGUAGE_SCALA && take_if(scanner, "object");
    do {
        append_name(take_token(scanner), &scanner->package);
        buffer_append_byte(&scanner->package, '.');
    } while (take_if(scanner, "."));
    if (is_object) {
        report(scanner, text_of("package"), "");
        scanner->package.size = size;
    }
}

static bool declares_class(Text token) {
    static const char *const keywords[] = {"class", "interface", "enum", "record", "object", "trait"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (text_is(token, keywords[i])) {
            return true;
        }
    }
    return false;
}

void source_text_find_classes(const SourceText *source, const SourceFile *file,
                              void (*found)(void *state, Text name), void *state) {
    Scanner scanner = {buffer_text(&source->text), file->language, .found = found, .state = state};
    const char *file_name = name_in_path(file->path);
    Text stem = {file_name, (size_t)(strrchr(file_name, '.') - file_name)}, previous = text_of("");
    const char *suffix = file->language == LANGUAGE_KOTLIN ? "Kt" : "";
    size_t depth = 0;
    for (Text token; (token = take_token(&scanner)).size; previous = token) {
        depth += text_is(token, "{");
        depth -= depth && text_is(token, "}");
        if (depth) {
            continue;
        }
        if (text_is(token, "package")) {
            take_package(&scanner);
        } else if (declares_class(previous) && !declares_class(token) && is_in_name(*token.data)) {
            report(&scanner, token, "");
        } else if (text_is(previous, "file") && text_is(token, ":") && take_if(&scanner, "JvmName") &&
                   take_if(&scanner, "(")) {
            stem = take_token(&scanner);
            suffix = "";
        }
    }
    report(&scanner, stem, suffix); /* for what is outside any class */
    buffer_free(&scanner.package);
}
