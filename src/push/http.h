/* One POST at a time, over a persistent connection. Certificates are verified, and redirects are not
 * followed. */
#pragma once

#include "push/destination.h"

/* The caller sets `destination`. `curl` starts as NULL. */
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
    Buffer body;          /* its first 128 KB, with our secrets redacted */
    Error error;          /* why there was no answer */
} HttpReply;

/* Fails only if a retry can't help, as with a wrong certificate. Free the reply's body. */
bool http_post(Http *http, const HttpRequest *request, HttpReply *reply, Error *error);
void http_append_escaped(Buffer *query, Text text);
void http_free(Http *http);
