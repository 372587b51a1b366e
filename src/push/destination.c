#include "push/destination.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/base64.h"
#include "base/log.h"
#include "base/quantity.h"
#include "os/file.h"

enum { LARGEST_HEADERS_FILE = 64 * KILOBYTE, LONGEST_TIMEOUT_MS = 3600000 };

static const PairSyntax variable_syntax = {',', '=', true, "KEY=VALUE"};

/* An empty variable counts as unset. */
static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

typedef struct {
    char name[64];
    const char *value;
} EnvSetting;

/* The variable for profiles wins over that for all signals. */
static EnvSetting otlp_setting(const char *key) {
    EnvSetting setting;
    snprintf(setting.name, sizeof setting.name, "OTEL_EXPORTER_OTLP_PROFILES_%s", key);
    if (!variable(setting.name)) {
        snprintf(setting.name, sizeof setting.name, "OTEL_EXPORTER_OTLP_%s", key);
    }
    setting.value = variable(setting.name);
    return setting;
}

static bool has_part(CURLU *url, CURLUPart part) {
    char *text = NULL;
    bool has = curl_url_get(url, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return has;
}

static bool complete_path(Destination *destination, CURLU *url, bool is_base, bool is_from_option) {
    char *given = NULL;
    if (curl_url_get(url, CURLUPART_PATH, &given, 0) != CURLUE_OK) {
        return false;
    }
    Text stem = text_of(given);
    stem.size -= text_ends_with(stem, "/");
    destination->is_pyroscope = is_from_option && text_ends_with(stem, "/ingest");
    bool gets_suffix = is_base || (is_from_option && !stem.size);
    Buffer path = {0};
    buffer_printf(&path, "%.*s%s", gets_suffix || destination->is_pyroscope ? (int)stem.size : INT_MAX, given,
                  gets_suffix ? "/v1development/profiles" : "");
    bool set = !path.failed && curl_url_set(url, CURLUPART_PATH, (char *)path.data, 0) == CURLUE_OK;
    buffer_free(&path);
    curl_free(given);
    return set;
}

/* No message quotes the URL before it is known to hold no secret. */
static bool parse_url(Destination *destination, CURLU *url, const Options *options, Error *error) {
    EnvSetting endpoint = *options->url ? (EnvSetting){"--to", options->url} : otlp_setting("ENDPOINT");
    if (!endpoint.value) {
        return fail(error,
                    "there is no default destination; give --to URL, or set OTEL_EXPORTER_OTLP_ENDPOINT");
    }
    if (strncasecmp(endpoint.value, "http://", 7) != 0 && strncasecmp(endpoint.value, "https://", 8) != 0) {
        return fail(error, "%s must begin with http:// or https://", endpoint.name);
    }
    if (curl_url_set(url, CURLUPART_URL, endpoint.value, 0) != CURLUE_OK) {
        return fail(error, "%s is not a URL", endpoint.name);
    }
    if (has_part(url, CURLUPART_USER) || has_part(url, CURLUPART_PASSWORD)) {
        return fail(error, "%s holds a user or password; give secrets in a file, with --headers",
                    endpoint.name);
    }
    bool is_base = strcmp(endpoint.name, "OTEL_EXPORTER_OTLP_ENDPOINT") == 0;
    return (complete_path(destination, url, is_base, *options->url) &&
            !curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0) &&
            !curl_url_get(url, CURLUPART_URL, &destination->url, 0) &&
            !curl_url_set(url, CURLUPART_QUERY, NULL, 0) &&
            !curl_url_get(url, CURLUPART_URL, &destination->display_url, 0)) ||
           fail(error, "out of memory");
}

static bool read_labels(Destination *destination, const Options *options, Error *error) {
    const char *attributes = variable("OTEL_RESOURCE_ATTRIBUTES");
    Pairs *labels = &destination->labels;
    if (attributes &&
        !pairs_parse(labels, text_of(attributes), variable_syntax, "OTEL_RESOURCE_ATTRIBUTES", error)) {
        return false;
    }
    const char *from_pyroscope = destination->is_pyroscope ? variable("PYROSCOPE_APPLICATION_NAME") : NULL;
    const char *service = from_pyroscope ? from_pyroscope : variable("OTEL_SERVICE_NAME");
    if (service) {
        pairs_set(labels, text_of(SERVICE_LABEL), text_of(service));
    }
    if (!pairs_parse(labels, text_of(options->labels), (PairSyntax){'\n', '=', false, "KEY=VALUE"}, "--label",
                     error)) {
        return false;
    }
    if (*options->service) {
        pairs_set(labels, text_of(SERVICE_LABEL), text_of(options->service));
    }
    if (!pairs_get(labels, SERVICE_LABEL)) {
        log_message(LOG_WARN,
                    "the service is called unknown_service; name it with --service or OTEL_SERVICE_NAME");
        pairs_set(labels, text_of(SERVICE_LABEL), text_of("unknown_service"));
    }
    return !labels->items.failed || fail(error, "out of memory");
}

static bool read_otlp_settings(Destination *destination, Error *error) {
    EnvSetting protocol = otlp_setting("PROTOCOL"), compression = otlp_setting("COMPRESSION");
    EnvSetting headers = otlp_setting("HEADERS");
    if (protocol.value && strcasecmp(protocol.value, "http/protobuf") != 0) {
        return fail(error, "%s is %s, but only http/protobuf is supported", protocol.name, protocol.value);
    }
    destination->compresses = compression.value && strcasecmp(compression.value, "gzip") == 0;
    if (compression.value && !destination->compresses && strcasecmp(compression.value, "none") != 0) {
        return fail(error, "%s is %s, but must be gzip or none", compression.name, compression.value);
    }
    return !headers.value ||
           pairs_parse(&destination->headers, text_of(headers.value), variable_syntax, headers.name, error);
}

/* The headers of OTEL_EXPORTER_OTLP_HEADERS are meant for another server, so they are not read here. */
static bool read_pyroscope_settings(Destination *destination, Error *error) {
    const char *user = variable("PYROSCOPE_BASIC_AUTH_USER"),
               *password = variable("PYROSCOPE_BASIC_AUTH_PASSWORD");
    const char *token = variable("PYROSCOPE_AUTH_TOKEN"), *tenant = variable("PYROSCOPE_TENANT_ID");
    Buffer lines = {0}, login = {0};
    if (user || password) {
        buffer_printf(&login, "%s:%s", user ? user : "", password ? password : "");
        buffer_printf(&lines, "Authorization: Basic ");
        base64_encode(buffer_text(&login), &lines);
    } else if (token) {
        buffer_printf(&lines, "Authorization: Bearer %s", token);
    }
    if (tenant) {
        buffer_printf(&lines, "\nX-Scope-OrgID: %s", tenant);
    }
    bool read = pairs_parse(&destination->headers, buffer_text(&lines),
                            (PairSyntax){'\n', ':', false, "one line"}, "the PYROSCOPE_ variables", error);
    buffer_free(&lines);
    buffer_free(&login);
    return read;
}

static bool read_connection_settings(Destination *destination, Error *error) {
    EnvSetting timeout = otlp_setting("TIMEOUT");
    char *end = "";
    long milliseconds = timeout.value ? strtol(timeout.value, &end, 10) : 10000;
    if (*end || milliseconds < 0 || milliseconds > LONGEST_TIMEOUT_MS) {
        return fail(error, "%s is %s, but must be a number of milliseconds, up to an hour", timeout.name,
                    timeout.value);
    }
    destination->timeout = (uint64_t)milliseconds * MILLISECOND;
    destination->ca_certificates = otlp_setting("CERTIFICATE").value;
    destination->client_key = otlp_setting("CLIENT_KEY").value;
    destination->client_certificate = otlp_setting("CLIENT_CERTIFICATE").value;
    return true;
}

bool destination_init(Destination *destination, const Options *options, Error *error) {
    *destination = (Destination){.headers.are_headers = true, .headers_file = options->headers};
    CURLU *url = curl_url();
    bool parsed = url ? parse_url(destination, url, options, error) : fail(error, "out of memory");
    curl_url_cleanup(url);
    Pairs headers = {.are_headers = true};
    bool ready =
        parsed && read_connection_settings(destination, error) &&
        (destination->is_pyroscope ? read_pyroscope_settings : read_otlp_settings)(destination, error) &&
        destination_headers(destination, &headers, error) && read_labels(destination, options, error);
    pairs_free(&headers);
    return ready;
}

bool destination_headers(const Destination *destination, Pairs *headers, Error *error) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const char *file = destination->headers_file;
    for (size_t i = 0; i < pairs_count(&destination->headers); i++) {
        const NamedValue *header = pairs_at(&destination->headers, i);
        pairs_set(headers, text_of(header->name), text_of(header->value));
    }
    char bytes[LARGEST_HEADERS_FILE + 2];
    errno = 0;
    Text text = {bytes, *file ? file_read_text(bytes, sizeof bytes, "%s", file) : 0};
    if (*file && !text.size) {
        return errno ? fail(error, "cannot read %s: %m", file) : fail(error, "%s is empty", file);
    }
    if (text.size > LARGEST_HEADERS_FILE) {
        return fail(error, "%s is over 64 KB, which is too much for headers", file);
    }
    if (memchr(text.data, '\0', text.size)) {
        return fail(error, "%s is not UTF-8 text; it may have been saved as UTF-16", file);
    }
    size_t skipped = text_starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    return pairs_parse(headers, (Text){bytes + skipped, text.size - skipped},
                       (PairSyntax){'\n', ':', false, "NAME: VALUE"}, file, error);
}

void destination_free(Destination *destination) {
    curl_free(destination->url);
    curl_free(destination->display_url);
    pairs_free(&destination->labels);
    pairs_free(&destination->headers);
}
