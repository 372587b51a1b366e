#include "push/http.h"

#include <curl/curl.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/min_max.h"
#include "base/quantity.h"

enum { LONGEST_REPLY = 128 * KILOBYTE, SHORTEST_SECRET = 4, LONGEST_RETRY_AFTER_S = 3600 };

static size_t take_reply(char *bytes, size_t size, size_t count, void *body) {
    buffer_append(body, bytes, MIN(size * count, LONGEST_REPLY - ((Buffer *)body)->size));
    return size * count;
}

static void gzip(Text plain, Buffer *out) {
    enum { GZIP_WINDOW = 31, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = (const Bytef *)plain.data, .avail_in = (uInt)plain.size};
    out->failed = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                               Z_DEFAULT_STRATEGY) != Z_OK;
    stream.avail_out = (uInt)deflateBound(&stream, plain.size);
    stream.next_out = buffer_extend(out, stream.avail_out);
    out->failed |= deflate(&stream, Z_FINISH) != Z_STREAM_END;
    out->size = stream.total_out;
    deflateEnd(&stream);
}

/* Some servers quote the request that they refuse. Each word of a secret is redacted separately, so that a
 * token is found without its "Bearer". */
static void redact(Buffer *body, Text original, const char *secrets, const char *separators) {
    const char *end = original.data + original.size;
    for (size_t size; *secrets; secrets += size + (secrets[size] != '\0')) {
        size = strcspn(secrets, separators);
        for (const char *at = original.data;
             size >= SHORTEST_SECRET && (at = memmem(at, (size_t)(end - at), secrets, size)); at++) {
            memset(body->data + (at - original.data), '*', size);
        }
    }
}

/* One secret may contain another, so each is searched for in the unredacted reply. */
static void hide_secrets(Buffer *body, const char *url, const Pairs *headers, size_t count) {
    Buffer original = {0};
    buffer_append_text(&original, buffer_text(body));
    body->size = original.size;
    redact(body, buffer_text(&original), strchrnul(url, '?'), "?&=");
    for (size_t i = 0; i < count; i++) {
        redact(body, buffer_text(&original), pairs_at(headers, i)->value, " ");
    }
    buffer_free(&original);
}

static bool is_permanent(CURLcode code) {
    return code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
           code == CURLE_SSL_CERTPROBLEM || code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
           code == CURLE_BAD_FUNCTION_ARGUMENT || code == CURLE_OUT_OF_MEMORY;
}

static struct curl_slist *list_of(const Pairs *headers) {
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    Buffer line = {.failed = headers->items.failed};
    for (size_t i = 0; list && i < pairs_count(headers); i++) {
        line.size = 0;
        buffer_printf(&line, "%s: %s", pairs_at(headers, i)->name, pairs_at(headers, i)->value);
        if (line.failed || !curl_slist_append(list, (char *)line.data)) {
            curl_slist_free_all(list);
            list = NULL;
        }
    }
    buffer_free(&line);
    return list;
}

static CURLcode perform(const Http *http, const char *url, struct curl_slist *headers, Text body,
                        HttpReply *reply) {
    const Destination *destination = http->destination;
    CURL *curl = http->curl;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "jplumb/" JPLUMB_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(destination->timeout / MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply->body);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reply->error.text);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, destination->client_key);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, destination->client_certificate);
    if (destination->ca_certificates) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, destination->ca_certificates);
    }
    CURLcode code = curl_easy_perform(curl);
    if (code == CURLE_OK) {
        curl_off_t seconds = 0;
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
        curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
        reply->retry_after = (uint64_t)MIN(MAX(seconds, 0), LONGEST_RETRY_AFTER_S) * SECOND;
    }
    curl_easy_reset(curl);
    return code;
}

static bool post(Http *http, const HttpRequest *request, Pairs *headers, HttpReply *reply, Error *error) {
    const Destination *destination = http->destination;
    Buffer url = {0}, compressed = {0};
    const char *query = strchr(destination->url, '?');
    buffer_printf(&url, "%s%s%.*s", destination->url,
                  !request->query.size ? ""
                  : query              ? "&"
                                       : "?",
                  (int)request->query.size, buffer_text(&request->query).data);
    pairs_set(headers, text_of("Content-Type"), text_of(request->content_type));
    if (destination->compresses) {
        pairs_set(headers, text_of("Content-Encoding"), text_of("gzip"));
        gzip(buffer_text(&request->body), &compressed);
    }
    http->curl = http->curl ? http->curl : curl_easy_init();
    struct curl_slist *list = list_of(headers);
    CURLcode code = http->curl && list && !url.failed && !compressed.failed
                        ? perform(http, (char *)url.data, list,
                                  buffer_text(destination->compresses ? &compressed : &request->body), reply)
                        : CURLE_OUT_OF_MEMORY;
    if (code != CURLE_OK && !*reply->error.text) {
        error_set(&reply->error, "%s", curl_easy_strerror(code));
    }
    curl_slist_free_all(list);
    buffer_free(&url);
    buffer_free(&compressed);
    return !is_permanent(code) ||
           fail(error, "cannot send to %s: %s", destination->display_url, reply->error.text);
}

bool http_post(Http *http, const HttpRequest *request, HttpReply *reply, Error *error) {
    *reply = (HttpReply){.status = 0};
    Pairs headers = {.are_headers = true};
    /* An unreadable headers file may be in the middle of a renewal, so it counts as no answer, and is retried.
     */
    bool has_headers = destination_headers(http->destination, &headers, &reply->error);
    size_t users_headers = pairs_count(&headers);
    bool posted = !has_headers || post(http, request, &headers, reply, error);
    hide_secrets(&reply->body, http->destination->url, &headers, users_headers);
    pairs_free(&headers);
    return posted;
}

void http_append_escaped(Buffer *query, Text text) {
    char *escaped = curl_easy_escape(NULL, text.data, (int)text.size);
    query->failed |= !escaped;
    buffer_printf(query, "%s", escaped ? escaped : "");
    curl_free(escaped);
}

void http_free(Http *http) {
    curl_easy_cleanup(http->curl);
}
