/* Finds the requests that a thread was inside at a time. They can nest, as a traced call does in a span. */
#pragma once

#include "profile/profile.h"

/* Numbers of the caller's choice. */
typedef struct {
    uint16_t route, example;
} RequestTag;

enum { MOST_NESTED_TAGS = 16 };

typedef struct {
    RequestTag tags[MOST_NESTED_TAGS]; /* distinct, the innermost first */
    size_t count;
    uint64_t until; /* they are the same up to this time, at least */
} RequestsAround;

/* A zeroed one is empty. Free `parts`, which fails if memory runs out. */
typedef struct {
    Buffer parts;
} RequestIndex;

void request_index_add(RequestIndex *index, const Requests *requests, const Request *request, RequestTag tag);

/* Call after the last addition. */
void request_index_finish(RequestIndex *index);

RequestsAround request_index_find(const RequestIndex *index, uint64_t thread, uint64_t time);
