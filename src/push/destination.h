/* Where profiles go and under what name, from the options and the environment. */
#pragma once

#include "options/options.h"
#include "push/pairs.h"

typedef struct {
    bool is_pyroscope;
    char *url;
    char *display_url; /* the URL without its query, which may hold a key */
    Pairs labels;      /* service.name is always among them */
    Pairs headers;
    const char *headers_file;
    uint64_t timeout;
    bool compresses;
    const char *ca_certificates, *client_key, *client_certificate; /* paths, or NULL */
} Destination;

#define SERVICE_LABEL "service.name"

/* The options must outlive it. Free it even if this fails. */
bool destination_init(Destination *destination, const Options *options, Error *error);

/* Adds the headers for one request. The file is read each time, since a token in it may have been renewed. */
bool destination_headers(const Destination *destination, Pairs *headers, Error *error);
void destination_free(Destination *destination);
