#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "native/demangle.h"
#include "native/kernel.h"
#include "os/guard.h"
#include "os/proc.h"

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

TEST(the_tightest_cpu_quota_counts) {
    static const char *const folders[] = {"pod", "pod/app", "cpu", "cpu/old"};
    static const char *const files[][2] = {{"pod/cpu.max", "150000 100000\n"},
                                           {"pod/app/cpu.max", "max 100000\n"},
                                           {"cpu/old/cpu.cfs_quota_us", "25000\n"},
                                           {"cpu/old/cpu.cfs_period_us", "50000\n"}};
    char root[] = "/tmp/jplumb-test-XXXXXX";
    assert_int_equal(chdir(mkdtemp(root)), 0);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        mkdir(folders[i], 0700);
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        write_file(files[i][0], files[i][1]);
    }
    assert_int_equal(proc_quota_millicpus(root, "0::/pod/app\n"), 1500);
    assert_int_equal(proc_quota_millicpus(root, "5:cpuset:/pod\n4:cpu,cpuacct:/old\n"), 500);
    assert_int_equal(proc_quota_millicpus(root, "0::/\n"), UINT64_MAX);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        unlink(files[i][0]);
    }
    for (size_t i = COUNT_OF(folders); i-- > 0;) {
        rmdir(folders[i]);
    }
    rmdir(root);
}

TEST(guarded_loads_survive_a_hole) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 'x', 2 * page);
    mprotect(pages + page, page, PROT_NONE);
    guard_install(0);
    Address edge = (Address)pages + page;
    char text[16];
    guard_copy_string(text, edge - 3, sizeof text);
    assert_string_equal(text, "xxx");
    assert_int_equal(load_u8(edge - 1), 'x');
    assert_int_equal(load_word(edge), 0);
    assert_int_equal(load_word(UINT64_C(1) << 62), 0);
    munmap(pages, 2 * page);
}

TEST(symbols_are_demangled) {
    static const char *const cases[][2] = {
        {"_ZN10JavaThread5sleepEl", "JavaThread::sleep"},
        {"_ZN10JavaThread5sleepEl.cold", "JavaThread::sleep"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"malloc", "malloc"},
        {"_Zbroken", "_Zbroken"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Buffer name = {0};
        demangle(cases[i][0], &name);
        assert_true(text_is(buffer_text(&name), cases[i][1]));
        buffer_free(&name);
    }
}

TEST(kernel_symbols_agree_with_their_list) {
    KernelSymbols symbols = {0};
    kernel_symbols_read(&symbols, &(size_t){64 << 20});
    FILE *list = fopen("/proc/kallsyms", "re");
    char line[LONGEST_SYMBOL], name[LONGEST_SYMBOL];
    size_t checked = 0;
    while (symbols.groups.size && fgets(line, sizeof line, list)) {
        char *rest;
        Address address = strtoull(line, &rest, 16);
        if (text_starts_with(text_of(rest), " T vfs_")) {
            rest[strcspn(rest, "\t\n")] = '\0';
            assert_true(kernel_symbols_name(&symbols, address + 1, name));
            assert_string_equal(name, rest + 3);
            checked++;
        }
    }
    kernel_symbols_free(&symbols);
    if (list) {
        fclose(list);
    }
    if (!checked) {
        skip();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_cpu_quota_counts),
        cmocka_unit_test(guarded_loads_survive_a_hole),
        cmocka_unit_test(symbols_are_demangled),
        cmocka_unit_test(kernel_symbols_agree_with_their_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
