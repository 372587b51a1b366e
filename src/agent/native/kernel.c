#include "agent/native/kernel.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/min_max.h"
#include "os/clock.h"

enum { GROUP_SIZE = 128, LONGEST_NAME = UINT8_MAX, LONGEST_FUNCTION = UINT16_MAX, LINES_BETWEEN_WORK = 256 };

/* Consecutive symbols whose addresses rise in small steps. Modules are listed in no order, so groups can
 * overlap. */
typedef struct {
    Address first, last;
    uint32_t start, count;
} KernelSymbolGroup;

/* One symbol: its distance from the previous one, and how many bytes of that one's name it shares. `added` more
 * bytes of name follow. */
typedef struct {
    uint16_t step;
    uint8_t shared, added;
} KernelSymbolDelta;

static void add_symbol(KernelSymbols *symbols, Address address, Text name, char previous[LONGEST_NAME + 1]) {
    size_t count = BUFFER_COUNT(&symbols->groups, KernelSymbolGroup);
    KernelSymbolGroup *group = count ? BUFFER_ITEMS(&symbols->groups, KernelSymbolGroup) + count - 1 : NULL;
    if (!group || group->count == GROUP_SIZE || address - group->last > LONGEST_FUNCTION) {
        if (!(group = buffer_extend(&symbols->groups, sizeof *group))) {
            return;
        }
        *group = (KernelSymbolGroup){address, address, (uint32_t)symbols->entries.size, 0};
        *previous = '\0';
    }
    KernelSymbolDelta entry = {.step = (uint16_t)(address - group->last)};
    while (entry.shared < name.size && previous[entry.shared] == name.data[entry.shared]) {
        entry.shared++;
    }
    entry.added = (uint8_t)(name.size - entry.shared);
    if (buffer_reserve(&symbols->entries, sizeof entry + entry.added)) {
        buffer_append(&symbols->entries, &entry, sizeof entry);
        buffer_append_text(&symbols->entries, text_after(name, entry.shared));
        group->last = address;
        group->count++;
    }
    memcpy(previous, name.data, name.size);
    previous[name.size] = '\0';
}

static size_t bytes_held(const KernelSymbols *symbols) {
    return symbols->groups.capacity + symbols->entries.capacity;
}

/* Parses hexadecimal. strtoull would take a tenth of the time for the whole file. */
static Address read_address(const char **text) {
    Address address = 0;
    for (; **text > ' '; ++*text) {
        address = address << 4 | (Address)((**text & 15) + (**text >> 6) * 9);
    }
    return address;
}

static void trim(Buffer *buffer) {
    Buffer exact = {0};
    buffer_append_text(&exact, buffer_text(buffer));
    if (!exact.failed) {
        buffer_free(buffer);
        *buffer = exact;
    }
}

/* Work can be due again as soon as it is done, so the reading is given as much CPU time as the work has taken.
 * `due` is a reading of this thread's CPU clock. */
static void run_in_turn(UrgentWork work, uint64_t *due) {
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (start >= *due) {
        work.run(work.state);
        *due = 2 * clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    }
}

void kernel_symbols_read(KernelSymbols *symbols, size_t *budget, UrgentWork work) {
    FILE *list = fopen("/proc/kallsyms", "re");
    char line[LONGEST_SYMBOL], previous[LONGEST_NAME + 1] = "", block[16 * 1024];
    uint64_t work_due = 0;
    if (list) {
        setvbuf(list, block, _IOFBF, sizeof block); /* by default it would read 1 KB at a time */
    }
    for (size_t number = 0;
         list && bytes_held(symbols) < *budget / 4 * 3 && fgets_unlocked(line, sizeof line, list); number++) {
        if (work.run && number % LINES_BETWEEN_WORK == 0) {
            run_in_turn(work, &work_due);
        }
        const char *rest = line;
        Address address = read_address(&rest);
        bool is_code = strlen(rest) > 3 && strchr("tTwW", rest[1]);
        if (is_code && !address) {
            break; /* kernel.kptr_restrict hides them */
        }
        if (is_code && !text_starts_with(text_of(rest + 3), "__pfx_")) { /* those name only padding */
            add_symbol(symbols, address, (Text){rest + 3, MIN(strcspn(rest + 3, "\t\n"), LONGEST_NAME)},
                       previous);
        }
    }
    if (list) {
        fclose(list);
    }
    trim(&symbols->entries);
    *budget -= MIN(bytes_held(symbols), *budget);
}

/* Improves on `best`, the nearest address at or below the one wanted so far. */
static void search_group(const KernelSymbols *symbols, const KernelSymbolGroup *group, Address wanted,
                         Address *best, char *name) {
    char current[LONGEST_NAME + 1];
    const uint8_t *at = symbols->entries.data + group->start;
    Address address = group->first;
    for (uint32_t i = 0; i < group->count; i++) {
        KernelSymbolDelta entry;
        memcpy(&entry, at, sizeof entry);
        memcpy(current + entry.shared, at + sizeof entry, entry.added);
        current[entry.shared + entry.added] = '\0';
        at += sizeof entry + entry.added;
        address += entry.step;
        if (address <= wanted && address >= *best) {
            *best = address;
            memcpy(name, current, (size_t)entry.shared + entry.added + 1);
        }
    }
}

bool kernel_symbols_name(const KernelSymbols *symbols, Address address, char name[LONGEST_SYMBOL]) {
    Address best = address - LONGEST_FUNCTION;
    *name = '\0';
    for (size_t i = 0; i < BUFFER_COUNT(&symbols->groups, KernelSymbolGroup); i++) {
        const KernelSymbolGroup *group = BUFFER_ITEMS(&symbols->groups, KernelSymbolGroup) + i;
        if (group->first <= address && group->last >= best) {
            search_group(symbols, group, address, &best, name);
        }
    }
    return *name != '\0';
}

void kernel_symbols_free(KernelSymbols *symbols) {
    buffer_free(&symbols->groups);
    buffer_free(&symbols->entries);
}
