#include "agent/sources/exceptions/class_throttle.h"

#include <stddef.h>

#include "base/hash.h"
#include "base/quantity.h"
#include "os/clock.h"

/* Each sample is charged at least this many frames, of which a throttle allows 2,000 a second. */
enum { LEAST_COST = 63 };

/* The shared throttle is charged once for this many samples, so all classes together get 8,000 a second. */
enum { SAMPLES_PER_CHARGE = 4 };

/* The shared throttle overlooks the debt that one class can run up in it, a quarter of the 10 s at which its
 * own throttle passes the fewest. Otherwise the start of one storm would thin the other classes. */
#define DEBT_OF_ONE_STORM (2500 * MILLISECOND)

#define DEBT_OF_A_BURST (50 * MILLISECOND) /* 100 samples ahead of the rate */

enum { PROBE_LENGTH = 8 }; /* how many elements, from its hash on, a class can use */

/* Draws start at a new place each time, or equal storms would all have the same sampling error. */
static void reset(Throttle *throttle) {
    throttle->draws = hash_word(clock_now(), (uintptr_t)throttle);
    throttle->debt_ends_at = 0;
    throttle->weighs_counts = true;
}

void class_throttle_reset(ClassThrottle *throttle) {
    for (size_t i = 0; i < THROTTLED_CLASSES; i++) {
        throttle->classes[i].hash = 0;
        reset(&throttle->classes[i].throttle);
    }
    reset(&throttle->other_classes);
    reset(&throttle->all);
}

static Throttle *throttle_of(ClassThrottle *throttle, uint32_t hash) {
    for (uint32_t step = 0; step < PROBE_LENGTH; step++) {
        size_t index = (hash + step) % THROTTLED_CLASSES;
        uint32_t found = throttle->classes[index].hash;
        if ((!found && atomic_compare_exchange_strong(&throttle->classes[index].hash, &found, hash)) ||
            found == hash) {
            return &throttle->classes[index].throttle;
        }
    }
    return &throttle->other_classes;
}

uint64_t class_throttle_weigh(ClassThrottle *throttle, uint32_t class_hash, uint64_t now) {
    Throttle *own = throttle_of(throttle, class_hash);
    uint64_t weight = throttle_weigh(own, 1, 1, now);
    if (!weight) {
        return 0;
    }
    throttle_charge(own, LEAST_COST, now);
    weight = throttle_weigh(&throttle->all, weight, 1, now + DEBT_OF_ONE_STORM);
    if (weight && ++throttle->passed % SAMPLES_PER_CHARGE == 0) {
        throttle_charge(&throttle->all, LEAST_COST, now);
    }
    return weight;
}

bool class_throttle_is_in_burst(ClassThrottle *throttle, uint32_t class_hash, uint64_t now) {
    return throttle_of(throttle, class_hash)->debt_ends_at > now + DEBT_OF_A_BURST;
}

void class_throttle_charge(ClassThrottle *throttle, uint32_t class_hash, uint32_t cost, uint64_t now) {
    if (cost > LEAST_COST) { /* weighing has charged that much already */
        throttle_charge(throttle_of(throttle, class_hash), cost - LEAST_COST, now);
        throttle_charge(&throttle->all, (cost - LEAST_COST) / SAMPLES_PER_CHARGE, now);
    }
}
