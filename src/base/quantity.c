#include "base/quantity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

typedef struct {
    const char *names; /* the usual one first, each followed by a space */
    uint64_t scale;
} QuantityUnit;

/* Each list goes from the smallest unit to the largest, and ends in a unit without names. */
static const QuantityUnit no_units[] = {{0}};
static const QuantityUnit rate_units[] = {{"/s hz ", 1}, {0}};
static const QuantityUnit percent_units[] = {{"% ", PERCENT}, {0}};
static const QuantityUnit size_units[] = {
    {"b ", 1}, {"k kb kib ", KILOBYTE}, {"m mb mib ", MEGABYTE}, {"g gb gib ", 1024 * MEGABYTE}, {0}};
static const QuantityUnit interval_units[] = {
    {"ns ", 1}, {"us µs μs ", MICROSECOND}, {"ms ", MILLISECOND}, {"s sec ", SECOND}, {0}};
static const QuantityUnit duration_units[] = {{"ns ", 1},
                                              {"us µs μs ", MICROSECOND},
                                              {"ms ", MILLISECOND},
                                              {"s sec ", SECOND},
                                              {"m min ", 60 * SECOND},
                                              {"h ", 3600 * SECOND},
                                              {"d ", 86400 * SECOND},
                                              {0}};

static const struct {
    const QuantityUnit *units;
    uint64_t bare_scale;
    const char *expected;
} kinds[] = {
    [QUANTITY_COUNT] = {no_units, 1, "a whole number"},
    [QUANTITY_RATE] = {rate_units, 1, "a rate, such as 500/s"},
    [QUANTITY_PERCENT] = {percent_units, PERCENT, "a percentage, such as 2.5"},
    [QUANTITY_SIZE] = {size_units, 1, "a size in k, m or g, such as 64m"},
    [QUANTITY_INTERVAL] = {interval_units, 1, "a time in ns, us, ms or s, such as 10ms"},
    [QUANTITY_DURATION] = {duration_units, SECOND, "a time in ms, s, m, h or d, such as 30s"},
    [QUANTITY_LATENCY] = {duration_units, MILLISECOND, "a time in ms, s, m, h or d, such as 30s"},
};

static uint64_t scale_of(QuantityKind kind, const char *suffix) {
    size_t length = strlen(suffix);
    for (const QuantityUnit *unit = kinds[kind].units; length && unit->names; unit++) {
        for (const char *name = unit->names; *name; name = strchr(name, ' ') + 1) {
            if (strcspn(name, " ") == length && strncasecmp(name, suffix, length) == 0) {
                return unit->scale;
            }
        }
    }
    return length ? 0 : kinds[kind].bare_scale;
}

bool quantity_parse(QuantityKind kind, const char *text, uint64_t *value, Error *error) {
    __uint128_t digits = 0;
    uint64_t divisor = 1;
    int count = 0;
    bool fraction = false;
    const char *at = text;
    for (; count < 19 && ((*at >= '0' && *at <= '9') || (*at == '.' && !fraction)); at++) {
        if (*at == '.') {
            fraction = true;
        } else {
            digits = 10 * digits + (unsigned)(*at - '0');
            divisor *= fraction ? 10 : 1;
            count++;
        }
    }
    uint64_t scale = scale_of(kind, at + strspn(at, " "));
    if (count == 0 || scale == 0 || (scale == 1 && digits % divisor != 0)) {
        return fail(error, "'%s' is not %s", text, kinds[kind].expected);
    }
    if (digits * scale / divisor > INT64_MAX / 2) {
        return fail(error, "'%s' is too large", text);
    }
    *value = (uint64_t)(digits * scale / divisor);
    return true;
}

QuantityText quantity_exact(QuantityKind kind, uint64_t value) {
    QuantityUnit best = {"", 1};
    for (const QuantityUnit *unit = kinds[kind].units; value && unit->names; unit++) {
        best = value % unit->scale == 0 ? *unit : best;
    }
    QuantityText result;
    if (kind == QUANTITY_PERCENT && value % PERCENT) {
        snprintf(result.text, sizeof result.text, "%" PRIu64 ".%06" PRIu64, value / PERCENT, value % PERCENT);
        return result;
    }
    snprintf(result.text, sizeof result.text, "%" PRIu64 "%.*s", value / best.scale,
             (int)strcspn(best.names, " "), best.names);
    return result;
}

QuantityText quantity_rounded(QuantityKind kind, uint64_t value) {
    static const char *const sizes[] = {"B", "KB", "MB", "GB"};
    static const char *const times[] = {"ns", "us", "ms", "s"};
    uint64_t step = kind == QUANTITY_SIZE ? 1024 : 1000;
    uint64_t scale = 1;
    size_t unit = 0;
    for (; unit < 3 && value / scale >= 1000; unit++) {
        scale *= step;
    }
    uint64_t hundredths = (uint64_t)(((__uint128_t)value * 100 + scale / 2) / scale);
    const char *name = (kind == QUANTITY_SIZE ? sizes : times)[unit];
    QuantityText result;
    if (hundredths >= 10000 || hundredths % 100 == 0) {
        snprintf(result.text, sizeof result.text, "%" PRIu64 " %s", (hundredths + 50) / 100, name);
    } else {
        snprintf(result.text, sizeof result.text, "%u.%02u %s", (unsigned)hundredths / 100,
                 (unsigned)hundredths % 100, name);
    }
    return result;
}

QuantityText quantity_grouped(uint64_t count) {
    QuantityText result = count >= 1000 ? quantity_grouped(count / 1000) : (QuantityText){""};
    size_t size = strlen(result.text);
    snprintf(result.text + size, sizeof result.text - size, size ? ",%03u" : "%u", (unsigned)(count % 1000));
    return result;
}

QuantityText quantity_date(uint64_t time) {
    QuantityText result = {""};
    struct tm parts;
    strftime(result.text, sizeof result.text, "%FT%TZ", gmtime_r(&(time_t){(time_t)(time / SECOND)}, &parts));
    return result;
}

QuantityText quantity_share(uint64_t part, uint64_t whole) {
    uint64_t permille = whole ? (uint64_t)(((__uint128_t)part * 1000 + whole / 2) / whole) : 0;
    QuantityText result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 ".%u%%", permille / 10, (unsigned)(permille % 10));
    return result;
}
