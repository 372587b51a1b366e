#include "agent/sources/exceptions/class_throttle.h"

#include <stddef.h>

/* A throttle allows 1,000 events a second of this many frames. */
enum { FRAMES_PER_MILLISECOND = 188 };

/* The shared throttle is charged once for this many samples, so all classes together get 8,000 a second. */
enum { SAMPLES_PER_CHARGE = 8 };

enum { PROBE_LENGTH = 8 }; /* how many elements, from its hash on, a class can use */

static void reset(Throttle *throttle) {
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
    throttle_charge(own, FRAMES_PER_MILLISECOND, now);
    weight = throttle_weigh(&throttle->all, weight, 1, now);
    if (weight && ++throttle->passed % SAMPLES_PER_CHARGE == 0) {
        throttle_charge(&throttle->all, FRAMES_PER_MILLISECOND, now);
    }
    return weight;
}

void class_throttle_charge(ClassThrottle *throttle, uint32_t class_hash, uint32_t cost, uint64_t now) {
    if (cost > FRAMES_PER_MILLISECOND) { /* weighing has charged that much already */
        throttle_charge(throttle_of(throttle, class_hash), cost - FRAMES_PER_MILLISECOND, now);
        throttle_charge(&throttle->all, (cost - FRAMES_PER_MILLISECOND) / SAMPLES_PER_CHARGE, now);
    }
}
