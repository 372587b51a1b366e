#include "os/gate.h"

#include <unistd.h>

#include "os/clock.h"

bool gate_shut(Gate *gate) {
    gate->open_for = NULL;
    uint64_t deadline = clock_now() + 5 * SECOND;
    while (gate->inside != 0) {
        if (clock_now() > deadline) {
            return false;
        }
        usleep(100);
    }
    return true;
}
