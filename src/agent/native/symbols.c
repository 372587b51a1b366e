#include "agent/native/symbols.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"

#define SEARCH_CREDIT SECOND /* allows 20 ms of linear searches in a burst */

enum { LONGEST_UNSIZED = 1024 }; /* in a stripped file, the gap after a function is other functions */
enum { SYMBOLS_IN_A_BUCKET = 32, SYMBOLS_AT_ONCE = 128, RANGE_SAMPLES = 4096, SEARCH_COST_FACTOR = 50 };

static Elf64_Sym symbol_at(const Symbols *symbols, size_t position) {
    Elf64_Sym symbol;
    guard_copy(&symbol, symbols->table + position * sizeof symbol, sizeof symbol);
    return symbol;
}

static bool is_function(const Elf64_Sym *symbol) {
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF && symbol->st_name;
}

/* Iterates over the symbols from position `next` to `end` in the table, and reads ahead as far as `limit`.
 * Positions may only increase. */
typedef struct {
    const Symbols *symbols;
    size_t next, end, limit;
    size_t loaded_start, loaded_end; /* both begin as 0 */
    Elf64_Sym loaded[SYMBOLS_AT_ONCE];
} SymbolScan;

/* NULL at the end. */
static inline const Elf64_Sym *next_symbol(SymbolScan *scan, bool (*is_wanted)(const Elf64_Sym *)) {
    for (size_t position = scan->next; position < scan->end; position++) {
        if (position >= scan->loaded_end) {
            size_t count = MIN(SYMBOLS_AT_ONCE, scan->limit - position);
            guard_copy(scan->loaded, scan->symbols->table + position * sizeof(Elf64_Sym),
                       count * sizeof(Elf64_Sym));
            scan->loaded_start = position;
            scan->loaded_end = position + count;
        }
        const Elf64_Sym *symbol = &scan->loaded[position - scan->loaded_start];
        if (is_wanted(symbol)) {
            scan->next = position + 1;
            return symbol;
        }
    }
    return NULL;
}

static size_t bucket_of(const SymbolIndex *index, Address address) {
    size_t bucket = address > index->lowest ? (address - index->lowest) >> index->bucket_shift : 0;
    return MIN(bucket, index->bucket_count - 1);
}

/* A sample of the functions gives the range. Those outside it share the first and the last bucket. */
static SymbolIndex plan_index(const Symbols *symbols, size_t covered) {
    SymbolIndex index = {covered, UINTPTR_MAX, .bucket_count = covered / SYMBOLS_IN_A_BUCKET + 1};
    Address highest = 0;
    for (size_t i = 0; i < covered; i += covered / RANGE_SAMPLES + 1) {
        Elf64_Sym symbol = symbol_at(symbols, i);
        index.lowest = is_function(&symbol) ? MIN(index.lowest, symbol.st_value) : index.lowest;
        highest = is_function(&symbol) ? MAX(highest, symbol.st_value) : highest;
    }
    Address range = highest - MIN(index.lowest, highest);
    while (index.bucket_shift < 63 && range >> index.bucket_shift >= index.bucket_count) {
        index.bucket_shift++;
    }
    while (covered >> index.block_shift >= UINT16_MAX) {
        index.block_shift++;
    }
    return index;
}

/* The range of buckets that a block's functions fall in, if it is narrow, as it is when symbols are in link
 * order. The second pass need not read such a block again. */
typedef struct {
    uint32_t first : 28, count : 4;
} BucketSpan;

enum { WIDEST_SPAN = 4, SCATTERED = 15 };

typedef struct {
    SymbolIndex index;
    uint16_t *last_block; /* of each bucket */
    BucketSpan *spans;    /* of each run */
} SymbolIndexBuilder;

/* The index is built in two passes. In the first, `blocks` is NULL, and this only counts. */
static void add_block(SymbolIndexBuilder *builder, size_t bucket, size_t block) {
    SymbolIndex *index = &builder->index;
    if (builder->last_block[bucket] != block) {
        builder->last_block[bucket] = (uint16_t)block;
        if (index->blocks && index->ends[bucket] < index->block_count) {
            index->blocks[index->ends[bucket]] = (uint16_t)block;
        }
        index->ends[bucket] += !index->blocks || index->ends[bucket] < index->block_count;
    }
}

static BucketSpan read_block(SymbolIndexBuilder *builder, SymbolScan *scan, size_t block) {
    SymbolIndex *index = &builder->index;
    size_t lowest = SIZE_MAX, highest = 0;
    scan->next = block << index->block_shift;
    scan->end = MIN((block + 1) << index->block_shift, index->covered);
    for (const Elf64_Sym *function; (function = next_symbol(scan, is_function));) {
        size_t bucket = bucket_of(index, function->st_value);
        add_block(builder, bucket, block);
        lowest = MIN(lowest, bucket);
        highest = MAX(highest, bucket);
    }
    if (lowest > highest || highest - lowest >= WIDEST_SPAN) {
        return (BucketSpan){0, lowest > highest ? 0 : SCATTERED};
    }
    return (BucketSpan){(uint32_t)lowest, (uint32_t)(highest - lowest + 1)};
}

static void list_blocks(const Symbols *symbols, SymbolIndexBuilder *builder) {
    SymbolIndex *index = &builder->index;
    SymbolScan scan = {symbols, .limit = index->covered};
    memset(builder->last_block, 0xff, index->bucket_count * sizeof *builder->last_block);
    for (size_t block = 0; block << index->block_shift < index->covered; block++) {
        BucketSpan *span = &builder->spans[block];
        if (!index->blocks || span->count == SCATTERED) {
            *span = read_block(builder, &scan, block);
        }
        for (size_t i = 0; span->count != SCATTERED && i < span->count; i++) {
            add_block(builder, span->first + i, block);
        }
    }
}

static size_t bytes_held(const SymbolIndex *index) {
    return index->bucket_count * sizeof *index->ends + index->block_count * sizeof *index->blocks;
}

static void free_index(SymbolIndex *index) {
    memory_free(index->ends, index->bucket_count * sizeof *index->ends);
    memory_free(index->blocks, index->block_count * sizeof *index->blocks);
    *index = (SymbolIndex){0};
}

static bool build_index(Symbols *symbols, size_t covered, size_t budget) {
    SymbolIndexBuilder builder = {plan_index(symbols, covered), .spans = NULL};
    SymbolIndex *index = &builder.index;
    size_t buckets = index->bucket_count, spans = (covered >> index->block_shift) + 1;
    if (bytes_held(index) <= budget &&
        (builder.last_block = memory_allocate(buckets * sizeof *builder.last_block)) &&
        (builder.spans = memory_allocate(spans * sizeof *builder.spans)) &&
        (index->ends = memory_allocate(buckets * sizeof *index->ends))) {
        list_blocks(symbols, &builder);
        for (size_t bucket = 0; bucket < buckets; bucket++) {
            uint32_t count = index->ends[bucket];
            index->ends[bucket] = (uint32_t)index->block_count;
            index->block_count += count;
        }
        index->blocks =
            bytes_held(index) <= budget ? memory_allocate(index->block_count * sizeof *index->blocks) : NULL;
    }
    if (builder.spans && index->ends && index->blocks) {
        list_blocks(symbols, &builder);
        symbols->index = *index;
    } else {
        free_index(index);
    }
    memory_free(builder.last_block, buckets * sizeof *builder.last_block);
    memory_free(builder.spans, spans * sizeof *builder.spans);
    return symbols->index.blocks != NULL;
}

void symbols_read_file(Symbols *symbols, ElfFile file, size_t *budget) {
    Elf64_Shdr table, names;
    bool has_table =
        (elf_section_named(&file, ".symtab", &table) || elf_section_named(&file, ".dynsym", &table)) &&
        elf_section_at(&file, table.sh_link, &names);
    *symbols = (Symbols){0};
    if (has_table) {
        symbols_read_table(symbols,
                           (SymbolTable){file.base + table.sh_offset, file.base + names.sh_offset,
                                         MIN(table.sh_size / sizeof(Elf64_Sym), UINT32_MAX)},
                           budget);
    }
    symbols->file = file;
    elf_drop_pages(&file);
}

void symbols_read_table(Symbols *symbols, SymbolTable table, size_t *budget) {
    *symbols = (Symbols){.table = table.table, .count = table.count, .names = table.names};
    size_t allowed = *budget - *budget / 64; /* so that later libraries get some */
    size_t sure_to_fit =
        allowed / (SYMBOLS_IN_A_BUCKET * sizeof(uint16_t) + 2 * sizeof(uint32_t)) * SYMBOLS_IN_A_BUCKET;
    if (!build_index(symbols, symbols->count, allowed) && sure_to_fit < symbols->count) {
        build_index(symbols, sure_to_fit, allowed);
    }
    *budget -= bytes_held(&symbols->index);
}

void symbols_free(Symbols *symbols, size_t *budget) {
    *budget += bytes_held(&symbols->index);
    free_index(&symbols->index);
    elf_close(&symbols->file);
}

/* Improves on `best`, the last function at or before the address. Of aliases, the one whose name comes last in
 * the string table is used: exported names, like `read` for `__GI___libc_read`, come late. */
static void search(const Symbols *symbols, size_t start, size_t end, Address address, Elf64_Sym *best) {
    SymbolScan scan; /* not zeroed, which would take longer than the search */
    scan.symbols = symbols;
    scan.next = start;
    scan.end = scan.limit = end;
    scan.loaded_start = scan.loaded_end = 0;
    for (const Elf64_Sym *function; (function = next_symbol(&scan, is_function));) {
        if (function->st_value <= address &&
            (function->st_value > best->st_value ||
             (function->st_value == best->st_value && function->st_name > best->st_name))) {
            *best = *function;
        }
    }
}

static void search_index(const Symbols *symbols, Address address, Elf64_Sym *best) {
    const SymbolIndex *index = &symbols->index;
    for (size_t bucket = index->blocks ? bucket_of(index, address) + 1 : 0; bucket-- > 0;) {
        for (size_t i = bucket ? index->ends[bucket - 1] : 0; i < index->ends[bucket]; i++) {
            size_t start = (size_t)index->blocks[i] << index->block_shift;
            search(symbols, start, MIN(start + ((size_t)1 << index->block_shift), index->covered), address,
                   best);
        }
        if (best->st_name && bucket_of(index, best->st_value) >= bucket) {
            return;
        }
    }
}

static bool search_the_rest(Symbols *symbols, Address address, Elf64_Sym *best) {
    /* Once for the process. */
    static atomic_bool has_warned;
    uint64_t now = clock_now(), began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (symbols->search_debt_until > now + SEARCH_CREDIT) {
        if (!atomic_exchange(&has_warned, true)) {
            log_message(LOG_WARN,
                        "some native functions are shown by offset; for their names, raise 'memlimit'");
        }
        return false;
    }
    search(symbols, symbols->index.covered, symbols->count, address, best);
    symbols->search_debt_until = MAX(symbols->search_debt_until, now) +
                                 SEARCH_COST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    return true;
}

bool symbols_name(Symbols *symbols, Address address, char name[LONGEST_SYMBOL]) {
    Elf64_Sym function = {0};
    search_index(symbols, address, &function);
    bool is_certain = symbols->index.covered == symbols->count ||
                      address - function.st_value < function.st_size ||
                      search_the_rest(symbols, address, &function);
    size_t extent = function.st_size ? function.st_size : LONGEST_UNSIZED; /* assembly often gives no size */
    if (!is_certain || !function.st_value || address - function.st_value >= extent) {
        return false;
    }
    guard_copy_string(name, symbols->names + function.st_name, LONGEST_SYMBOL);
    name[strcspn(name, "@")] = '\0'; /* read@@GLIBC_2.2.5 */
    return *name != '\0';
}

void symbols_visit_functions(const Symbols *symbols, FunctionVisitor visit, void *state) {
    char name[LONGEST_SYMBOL];
    SymbolScan scan = {symbols, .end = symbols->count, .limit = symbols->count};
    for (const Elf64_Sym *function; (function = next_symbol(&scan, is_function));) {
        guard_copy_string(name, symbols->names + function->st_name, sizeof name);
        name[strcspn(name, "@")] = '\0';
        visit(name, function->st_value, ELF64_ST_TYPE(function->st_info) == STT_GNU_IFUNC, state);
    }
}

static bool is_small_variable(const Elf64_Sym *symbol) {
    return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
           (symbol->st_size == WORD || symbol->st_size == 2 * WORD);
}

Address symbols_variable(const Symbols *symbols, const char *name) {
    char found[128];
    size_t size = MIN(strlen(name) + 1, sizeof found);
    Address address = 0;
    SymbolScan scan = {symbols, .end = symbols->count, .limit = symbols->count};
    for (const Elf64_Sym *variable; !address && (variable = next_symbol(&scan, is_small_variable));) {
        guard_copy(found, symbols->names + variable->st_name, size);
        address = memcmp(found, name, size) == 0 ? variable->st_value : 0;
    }
    elf_drop_pages(&symbols->file);
    return address;
}
