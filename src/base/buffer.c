#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

bool buffer_grow(Buffer *buffer, size_t size) {
    size_t capacity = buffer->size + size + buffer->size / 4 + 256;
    uint8_t *data = size < SIZE_MAX / 4 ? memory_grow(buffer->data, buffer->capacity, capacity) : NULL;
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void *buffer_extend(Buffer *buffer, size_t size) {
    if (!buffer_reserve(buffer, size)) {
        return NULL;
    }
    void *added = memset(buffer->data + buffer->size, 0, size);
    buffer->size += size;
    return added;
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0 || !buffer_reserve(buffer, (size_t)length + 1)) {
        return;
    }
    va_start(arguments, format);
    vsnprintf((char *)buffer->data + buffer->size, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)length;
}

void buffer_clear(Buffer *buffer) {
    buffer->size = 0;
    buffer->failed = false;
}

void buffer_free(Buffer *buffer) {
    memory_free(buffer->data, buffer->capacity);
    *buffer = (Buffer){0};
}

typedef struct {
    int (*compare)(const void *, const void *, void *);
    const void *context;
} SortOrder;

/* In place of qsort_r, which musl lacks before 1.2.3. */
static _Thread_local SortOrder sort_order;

static int compare_in_order(const void *left, const void *right) {
    return sort_order.compare(left, right, (void *)sort_order.context);
}

void buffer_sort(Buffer *buffer, size_t item_size, int (*compare)(const void *, const void *, void *),
                 const void *context) {
    if (buffer->data) {
        sort_order = (SortOrder){compare, context};
        qsort(buffer->data, buffer->size / item_size, item_size, compare_in_order);
    }
}

size_t buffer_search(const Buffer *buffer, size_t item_size, const void *sought,
                     int (*compare)(const void *, const void *, void *)) {
    size_t first = 0;
    for (size_t count = buffer->size / item_size; count > 0;) {
        bool is_before = compare(buffer->data + (first + count / 2) * item_size, sought, NULL) < 0;
        first += is_before ? count / 2 + 1 : 0;
        count = is_before ? count - count / 2 - 1 : count / 2;
    }
    return first;
}
