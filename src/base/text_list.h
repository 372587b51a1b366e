/* Byte strings, end to end. Append to `bytes`, and end each with text_list_end. A zeroed TextList is empty. */
#pragma once

#include "base/buffer.h"

typedef struct {
    Buffer bytes;
    Buffer ends; /* size_t */
} TextList;

static inline void text_list_end(TextList *list) {
    buffer_append(&list->ends, &list->bytes.size, sizeof(size_t));
}

static inline size_t text_list_count(const TextList *list) {
    return BUFFER_COUNT(&list->ends, size_t);
}

static inline Text text_list_at(const TextList *list, size_t index) {
    const size_t *ends = BUFFER_ITEMS(&list->ends, size_t);
    size_t start = index ? ends[index - 1] : 0;
    return (Text){buffer_text(&list->bytes).data + start, ends[index] - start};
}

static inline bool text_list_has_failed(const TextList *list) {
    return list->bytes.failed || list->ends.failed;
}

static inline void text_list_clear(TextList *list) {
    buffer_clear(&list->bytes);
    buffer_clear(&list->ends);
}

static inline void text_list_free(TextList *list) {
    buffer_free(&list->bytes);
    buffer_free(&list->ends);
}
