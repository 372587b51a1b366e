/* base/ has the data structures and text helpers that all other folders use. It knows nothing of profiles or of
 * a running JVM, and includes no other folder.
 *
 *   memory                          counted allocation, under one limit
 *   buffer, table                   a growable array, and a hash table
 *   text_list, interner             a list of byte strings, and a set of numbered ones
 *   hash, random, min_max           arithmetic that is safe in a signal handler
 *   error, warnings, message, log   why something failed, what went wrong on the way, any other line of text,
 *                                   and where the user reads them
 *   parallel                        work on all cores
 *   stream, sink                    input and output in blocks
 *   json, unicode, base64           encodings
 *   quantity, pattern, spelling     what users type: durations and sizes, file name patterns, misspelt words
 *   bytecode, descriptor            Java's instructions and method descriptors
 *   path_order, group_sort, libc    sorts for stacks and for samples, and what musl lacks
 *
 * Nothing here exits or aborts. A zeroed container is empty and ready for use.
 *
 * A Buffer is a growable array of bytes, or of structs. Running out of memory sets `failed` and turns later
 * appends into no-ops, so callers check once, at the end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
} Buffer;

/* A view of bytes that someone else owns. No NUL need follow them. */
typedef struct {
    const char *data;
    size_t size;
} Text;

#define BUFFER_ITEMS(buffer, Type) ((Type *)(void *)(buffer)->data)
#define BUFFER_COUNT(buffer, Type) ((buffer)->size / sizeof(Type))

/* `index` is the item's position. `break` acts as `continue` does. */
#define BUFFER_FOR_EACH(Type, item, buffer)                                                                    \
    for (size_t index = 0; index < BUFFER_COUNT(buffer, Type); index++)                                        \
        for (__typeof__(Type) *(item) = BUFFER_ITEMS(buffer, Type) + index; item; (item) = NULL)

bool buffer_grow(Buffer *buffer, size_t size);

/* Makes room for `size` more bytes. */
static inline bool buffer_reserve(Buffer *buffer, size_t size) {
    return !buffer->failed &&
           ((buffer->data && size <= buffer->capacity - buffer->size) || buffer_grow(buffer, size));
}

/* Appends `size` zero bytes and returns them, or NULL. */
void *buffer_extend(Buffer *buffer, size_t size);

static inline void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    if (size > 0 && buffer_reserve(buffer, size)) {
        memcpy(buffer->data + buffer->size, bytes, size);
        buffer->size += size;
    }
}

/* Appends formatted text. A NUL follows it, outside `size`. */
void buffer_printf(Buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Empties the buffer and forgets a failure, but keeps the memory. */
void buffer_clear(Buffer *buffer);
void buffer_free(Buffer *buffer);

static inline void buffer_append_byte(Buffer *buffer, uint8_t byte) {
    if (buffer_reserve(buffer, 1)) {
        buffer->data[buffer->size++] = byte;
    }
}

static inline void buffer_append_text(Buffer *buffer, Text text) {
    buffer_append(buffer, text.data, text.size);
}

static inline Text buffer_text(const Buffer *buffer) {
    return (Text){buffer->data ? (const char *)buffer->data : "", buffer->size};
}

static inline Text text_of(const char *string) {
    return (Text){string, strlen(string)};
}

static inline bool text_is(Text text, const char *string) {
    return text.size == strlen(string) && memcmp(text.data, string, text.size) == 0;
}

static inline bool text_starts_with(Text text, const char *prefix) {
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(Text text, const char *suffix) {
    size_t size = strlen(suffix);
    return text.size >= size && memcmp(text.data + text.size - size, suffix, size) == 0;
}

/* The rest, after `count` bytes that must be there. */
static inline Text text_after(Text text, size_t count) {
    return (Text){text.data + count, text.size - count};
}

/* Starts to bring it into the processor's cache. */
static inline void text_prefetch(Text text) {
    enum { CACHE_LINE_SIZE = 64 };
    for (size_t at = 0; at < text.size + CACHE_LINE_SIZE - 1; at += CACHE_LINE_SIZE) {
        __builtin_prefetch(text.data + (at < text.size ? at : text.size));
    }
}

/* Orders by bytes, like strcmp. */
static inline int text_compare(Text left, Text right) {
    int order = memcmp(left.data, right.data, left.size < right.size ? left.size : right.size);
    return order ? order : (left.size > right.size) - (left.size < right.size);
}

/* Sorts a buffer of structs. `context` is passed on to the comparison. */
void buffer_sort(Buffer *buffer, size_t item_size, int (*compare)(const void *, const void *, void *),
                 const void *context);

/* In a sorted buffer, the position of the first item that is not before `sought`, or else the number of items.
 */
size_t buffer_search(const Buffer *buffer, size_t item_size, const void *sought,
                     int (*compare)(const void *, const void *, void *));
