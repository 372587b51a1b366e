/* Guarded loads give what is there, or 0, and no other handler ever sees them fault. */
#include "unit.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/guard.h"
#include "os/handler_stack.h"

enum { PAGES = 3, SAW_A_FAULT = 99 };

static void end_at_fault(int number, siginfo_t *info, void *context) {
    (void)number, (void)info, (void)context;
    _exit(SAW_A_FAULT);
}

static void take_signal(int number) {
    sigaction(number, &(struct sigaction){.sa_sigaction = end_at_fault, .sa_flags = SA_SIGINFO}, NULL);
}

static void check(bool holds) {
    if (!holds) {
        _exit(1);
    }
}

static uint8_t *map_pattern(void) {
    uint8_t *bytes = mmap(NULL, PAGES * GUARD_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < PAGES * GUARD_PAGE; i++) {
        bytes[i] = (uint8_t)(1 + i % 251);
    }
    return bytes;
}

/* Against a plain copy, in which all from `readable` on is 0. */
static void check_loads(const uint8_t *bytes, size_t readable) {
    static uint8_t expected[PAGES * GUARD_PAGE], copied[PAGES * GUARD_PAGE];
    memset(expected, 0, sizeof expected);
    memcpy(expected, bytes, readable);
    for (int i = 0; i < 2000; i++) {
        size_t at =
            i % 2 ? random_below(sizeof expected - WORD) : GUARD_PAGE * (1 + i % 4 / 2) - random_below(9);
        size_t size = random_below(sizeof expected - at);
        Address word, from = (Address)bytes + at;
        memcpy(&word, expected + at, WORD);
        guard_begin();
        guard_copy(copied, from, size);
        check(memcmp(copied, expected + at, size) == 0 && load_word(from) == word &&
              load_u32(from) == (uint32_t)word && load_u16(from) == (uint16_t)word &&
              load_u8(from) == (uint8_t)word);
        char text[WORD];
        guard_copy_string(text, from, sizeof text);
        check(strncmp(text, (char *)expected + at, WORD - 1) == 0 && strlen(text) < WORD);
        check(!load_word(0) && !load_word(UINT64_C(1) << 62) && !load_word(UINTPTR_MAX - 3));
        guard_end();
    }
}

/* In a child, because cmocka and the sanitizers take the signals too. The last page goes once it is listed. */
static void check_with(void (*before_unmapping)(void), void (*before_installing)(void)) {
    int status;
    if (fork() == 0) {
        uint8_t *bytes = map_pattern();
        take_signal(SIGSEGV);
        take_signal(SIGBUS);
        before_installing();
        check(handler_stacks_init());
        guard_install((Address)end_at_fault);
        check_loads(bytes, PAGES * GUARD_PAGE);
        before_unmapping();
        munmap(bytes + (PAGES - 1) * GUARD_PAGE, GUARD_PAGE);
        guard_refresh();
        check(load_word((Address)bytes + (PAGES - 1) * GUARD_PAGE) == 0);
        check_loads(bytes, (PAGES - 1) * GUARD_PAGE);
        _exit(0);
    }
    wait(&status);
    assert_int_equal(status, 0);
}

static void do_nothing(void) {
}

static void take_segv(void) {
    take_signal(SIGSEGV);
}

static void give_bus_to_nobody(void) {
    signal(SIGBUS, SIG_DFL);
}

static void take_segv_and_every_descriptor(void) {
    take_segv();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
}

TEST(with_our_handler_in_front) {
    check_with(do_nothing, do_nothing);
}

TEST(after_another_handler_has_come) {
    check_with(take_segv, do_nothing);
    check_with(give_bus_to_nobody, do_nothing);
    check_with(take_segv_and_every_descriptor, do_nothing);
}

TEST(when_another_was_there_first) {
    check_with(do_nothing, give_bus_to_nobody);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_our_handler_in_front),
        cmocka_unit_test(after_another_handler_has_come),
        cmocka_unit_test(when_another_was_there_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
