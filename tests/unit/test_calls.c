/* The search for calls in compiled code reads bytes, and must not take an address for a call. */
#include "unit.h"

#include <string.h>

#include "arch/frames.h"

enum { MARGIN = 16, LOAD = 10, FAR_CALL = 3, NEAR_CALL = 5, NEARBY = 1 << 28 };

TEST(only_real_calls_have_a_target_nearby) {
#ifndef __x86_64__
    skip(); /* elsewhere instructions are aligned, and none can hide in another */
#endif
    uint8_t code[2 * MARGIN + LOAD + FAR_CALL + NEAR_CALL];
    Address far_end = (Address)code + MARGIN + LOAD + FAR_CALL, near_end = far_end + NEAR_CALL;
    for (int trial = 0; trial < 10000; trial++) {
        uint64_t address = 0x7f0000000000 | random_below(1ULL << 40);
        ((uint8_t *)&address)[trial % 5] = 0xe8;
        /* mov r10, address; call r10; call +64 */
        uint8_t calls[] = {0x49, 0xba, 0, 0, 0, 0, 0, 0, 0, 0, 0x41, 0xff, 0xd2, 0xe8, 64, 0, 0, 0};
        memcpy(calls + 2, &address, sizeof address);
        memset(code, 0x90, sizeof code);
        memcpy(code + MARGIN, calls, sizeof calls);
        assert_int_equal(call_target(far_end), address);
        assert_int_equal(call_target(near_end), near_end + 64);
        for (Address end = far_end - FAR_CALL - LOAD; end < far_end; end++) {
            assert_true(call_target(end) - end + NEARBY > 2ULL * NEARBY);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_real_calls_have_a_target_nearby)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
