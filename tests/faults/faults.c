#include "faults.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static _Atomic uint64_t state;
static uint64_t spared, once_in[FAULT_COUNT];
static atomic_ulong chances[FAULT_COUNT], struck[FAULT_COUNT];

uint64_t fault_random(void) {
    uint64_t next = atomic_fetch_add(&state, 0x9e3779b97f4a7c15);
    __uint128_t product = (__uint128_t)next * (next ^ 0xd1b54a32d192ed03);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

bool fault_strikes(Fault fault) {
    bool strikes = once_in[fault] && ++chances[fault] > spared && fault_random() % once_in[fault] == 0;
    struck[fault] += strikes;
    return strikes;
}

__attribute__((constructor)) static void read_chances(void) {
    char *text = getenv("JPLUMB_FAULTS");
    if (text) {
        state = strtoull(text, &text, 10);
        spared = strtoull(text, &text, 10);
        for (Fault fault = 0; fault < FAULT_COUNT; fault++) {
            once_in[fault] = strtoull(text, &text, 10);
        }
    }
}

__attribute__((destructor)) static void report(void) {
    fprintf(stderr, "allocation=%lu write=%lu timer=%lu garbage=%lu\n", struck[FAULT_ALLOCATION],
            struck[FAULT_WRITE], struck[FAULT_TIMER], struck[FAULT_GARBAGE]);
}
