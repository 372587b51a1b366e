/* Bounds how many exceptions are recorded in a storm. Each class has a throttle of its own, so that a storm of
 * one class leaves the counts of the others exact. Any thread may call at any time. */
#pragma once

#include "agent/buffer/throttle.h"

enum { THROTTLED_CLASSES = 256 };

typedef struct {
    struct {
        _Atomic uint32_t hash; /* 0 for none */
        Throttle throttle;
    } classes[THROTTLED_CLASSES];
    Throttle other_classes; /* shared by the classes that don't fit above */
    Throttle all;           /* for storms of many classes at once */
    atomic_uint passed;
} ClassThrottle;

void class_throttle_reset(ClassThrottle *throttle);

/* Returns how many exceptions this one stands for, or 0 to drop it. */
uint64_t class_throttle_weigh(ClassThrottle *throttle, uint32_t class_hash, uint64_t now);

/* Whether the class has lately come far faster than its throttle allows. */
bool class_throttle_is_in_burst(ClassThrottle *throttle, uint32_t class_hash, uint64_t now);

/* Call with the cost of recording it, so that deep stacks and full rings lower the rate. */
void class_throttle_charge(ClassThrottle *throttle, uint32_t class_hash, uint32_t cost, uint64_t now);
