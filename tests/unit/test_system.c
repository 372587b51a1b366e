#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/native/demangle.h"
#include "agent/native/kernel.h"
#include "agent/native/symbols.h"
#include "base/log.h"
#include "os/cgroup.h"
#include "os/clock.h"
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
    CpuQuota quota;
    cgroup_find_quota(root, "0::/pod/app\n", &quota);
    assert_int_equal(quota.millicpus, 1500);
    cgroup_find_quota(root, "5:cpuset:/pod\n4:cpu,cpuacct:/old\n", &quota);
    assert_int_equal(quota.millicpus, 500);
    cgroup_find_quota(root, "0::/\n", &quota);
    assert_int_equal(quota.millicpus, UINT64_MAX);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        unlink(files[i][0]);
    }
    for (size_t i = COUNT_OF(folders); i-- > 0;) {
        rmdir(folders[i]);
    }
    rmdir(root);
}

/* Function N is at 16 N and 12 bytes long, and its name is N in hexadecimal. */
static ElfFile make_library(size_t count, bool is_shuffled, Buffer *bytes) {
    static const char section_names[] = "\0.symtab\0";
    size_t names = sizeof(Elf64_Ehdr) + 4 * sizeof(Elf64_Shdr), table = names + 8 * (count + 2);
    Elf64_Ehdr *header = buffer_extend(bytes, table + count * sizeof(Elf64_Sym));
    Elf64_Shdr *sections = (Elf64_Shdr *)(header + 1);
    Elf64_Sym *symbols = (Elf64_Sym *)(void *)(bytes->data + table);
    *header = (Elf64_Ehdr){{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                           .e_shoff = sizeof *header,
                           .e_shnum = 4,
                           .e_shstrndx = 2};
    sections[1] =
        (Elf64_Shdr){1, SHT_SYMTAB, .sh_offset = table, .sh_size = count * sizeof *symbols, .sh_link = 2};
    sections[2] = (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = names, .sh_size = table - names};
    memcpy(bytes->data + names, section_names, sizeof section_names);
    for (size_t i = 0; i < count; i++) {
        size_t other = is_shuffled ? random_below(i + 1) : i, name = 8 * (i + 2);
        snprintf((char *)bytes->data + names + name, 8, "%x", (unsigned)(i + 1) & 0xfffffff);
        symbols[i] = symbols[other];
        symbols[other] =
            (Elf64_Sym){(uint32_t)name, STT_FUNC, .st_shndx = 1, .st_value = 16 * (i + 1), .st_size = 12};
    }
    return (ElfFile){(Address)bytes->data, bytes->size, false};
}

TEST(functions_are_found_in_any_order_and_never_misnamed) {
    static const size_t counts[] = {1, 100, 200000}, budgets[] = {SIZE_MAX / 2, 100000};
    log_configure("", LOG_ERROR, &(Error){""});
    for (size_t turn = 0; turn < COUNT_OF(counts) * 4; turn++) {
        size_t count = counts[turn / 4], budget = budgets[turn % 2], found = 0;
        Buffer bytes = {0};
        Symbols symbols;
        symbols_read_file(&symbols, make_library(count, turn / 2 % 2, &bytes), &budget);
        for (int i = 0; i < 300; i++) {
            char name[LONGEST_SYMBOL];
            Address number = 1 + random_below(count);
            bool is_named = symbols_name(&symbols, 16 * number + random_below(12), name);
            assert_true(is_named ? strtoul(name, NULL, 16) == number : symbols.index.covered < count);
            assert_false(symbols_name(&symbols, 16 * number + 12, name));
            found += is_named;
        }
        assert_in_range(found, symbols.index.covered < count ? 30 : 300, 300);
        assert_true(symbols.index.covered == count || (turn % 2 && count > 100));
        symbols_free(&symbols, &budget);
        assert_int_equal(budget, budgets[turn % 2]);
        buffer_free(&bytes);
    }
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
    kernel_symbols_read(&symbols, &(size_t){64 << 20}, (UrgentWork){0});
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
    if (!checked && !getenv("CI")) {
        skip(); /* the kernel hides its addresses */
    }
    assert_true(checked > 0);
}

static void work_for_a_millisecond(void *total) {
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    while (clock_read(CLOCK_THREAD_CPUTIME_ID) < start + MILLISECOND) {
    }
    *(uint64_t *)total += MILLISECOND;
}

TEST(work_that_is_always_due_leaves_half_of_the_time_for_kernel_symbols) {
    KernelSymbols symbols = {0};
    uint64_t work = 0, start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    kernel_symbols_read(&symbols, &(size_t){64 * MEGABYTE}, (UrgentWork){work_for_a_millisecond, &work});
    assert_in_range(work, MILLISECOND, (clock_read(CLOCK_THREAD_CPUTIME_ID) - start) / 2 + MILLISECOND);
    kernel_symbols_free(&symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_cpu_quota_counts),
        cmocka_unit_test(functions_are_found_in_any_order_and_never_misnamed),
        cmocka_unit_test(symbols_are_demangled),
        cmocka_unit_test(kernel_symbols_agree_with_their_list),
        cmocka_unit_test(work_that_is_always_due_leaves_half_of_the_time_for_kernel_symbols),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
