/* The parts of `slow` that say where requests' time went, and how many calls they made. */
#pragma once

#include "analysis/excess.h"
#include "base/json.h"

/* A line for each. With no limit, a wait for something shared is followed by what others did meanwhile. */
void causes_write(const Profile *profile, const RequestComparison *comparison, size_t most, Buffer *out);
void causes_write_json(const Profile *profile, const RequestComparison *comparison, const char *key,
                       bool with_meanwhile, JsonWriter *json);

void call_counts_write(const Profile *profile, RequestSlice slow, RequestSlice typical, Buffer *out);
void call_counts_write_json(const Profile *profile, RequestSlice slow, RequestSlice typical, JsonWriter *json);
