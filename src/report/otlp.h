/* Export requests of OpenTelemetry, each with a part of a profile. report.h has the whole as a file. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const Series *series;
    uint32_t skipped, count; /* of its buckets */
    uint64_t time;           /* nanoseconds since 1970 */
    bool total;              /* give totals even where counts and a period would do */
    Text resource;           /* made by otlp_add_attribute */
} OtlpPart;

void otlp_add_attribute(Buffer *resource, Text key, Text value);
void otlp_write_part(const Profile *profile, OtlpPart part, Buffer *out);
