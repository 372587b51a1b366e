/* With both `requests` and the extension for OpenTelemetry, each request is recorded twice. */
#pragma once

#include "profile/profile.h"

/* Makes one request of each such pair, with the name and the count of queries of the one, the ids of the other,
 * and the visits of both. Call before requests_finish. */
void twin_spans_join(Profile *profile);
