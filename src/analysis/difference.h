/* How each method's rate differs between two profiles, and whether sampling noise explains that.
 *
 * A rate is weight per second recorded, so recordings of any length compare. Collapsed stacks have no length,
 * so their rate is the share of the whole. If both sides have spans, it is weight per span, so that loads
 * compare. */
#pragma once

#include "analysis/requests.h"
#include "analysis/view.h"

enum { BEFORE, AFTER };

typedef struct {
    double rates[2];
    bool significant;
} RateChange;

typedef struct {
    Text name;
    RateChange self, total;
} MethodChange;

/* The requests of one name, which both sides have. */
typedef struct {
    RequestGroup groups[2];
} RequestChange;

typedef struct {
    const View *views[2];
    bool by_total;   /* else by count */
    bool by_share;   /* rates are shares of the whole */
    bool by_amount;  /* rates are the weights themselves, as for a live heap */
    bool by_request; /* rates are per span */
    uint64_t spans[2];
    double scales[2]; /* from a weight to a rate */
    RateChange whole;
    Buffer changes; /* significant ones first, and then the largest */
    size_t significant;
    Buffer requests; /* RequestChange, by their total time after */
} Difference;

/* The views must outlive the difference. Free it even if this fails. */
bool difference_find(Difference *difference, const View *before, const View *after, Error *error);
void difference_free(Difference *difference);

/* As a fraction of the rate before; infinite for what is new. */
double rate_change_growth(RateChange change);
