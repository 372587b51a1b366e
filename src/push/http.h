/* One POST at a time, over a connection that is kept. Certificates are verified, and redirects not followed. */
#pragma once

#include "push/destination.h"

/* Set the first, and zero the rest. */
typedef struct {
    const Destination *destination;
    void *curl;
} Http;

typedef struct {
    const char *content_type;
    Buffer query; /* escaped already */
    Buffer body;
} HttpRequest;

typedef struct {
    long status;          /* 0 if there was no answer */
    uint64_t retry_after; /* nanoseconds, or 0 */
    Buffer body;          /* its start, with our secrets blotted out */
    Error error;          /* why there was no answer */
} HttpReply;

/* Fails only for what trying again would not cure, such as a wrong certificate. Free the reply's body. */
bool http_post(Http *http, const HttpRequest *request, HttpReply *reply, Error *error);
void http_append_escaped(Buffer *query, Text text);
void http_free(Http *http);
