#include "agent/hooks/bindings.h"

#include <dlfcn.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "agent/hooks/definitions.h"
#include "agent/hooks/imports.h"
#include "agent/hotspot/layout.h"
#include "agent/native/image.h"
#include "base/hash.h"
#include "base/libc.h"

enum { UNLOCKED, LOCKED, CONTENDED };
enum { MOST_FAILURES = 16, MOST_TRIES = 4, HOOKED_BITS = 1 << 17 };

typedef struct {
    const HookedFunction *function;
    Address global; /* the definition that the loader finds first; 0 if there is none */
    bool is_on;
} KnownFunction;

/* Global, because the hooks belong to the process, and a call of dlsym can come at any time. */
static struct {
    /* For the rest, and for rewriting slots. Callbacks of dl_iterate_phdr take it, so its holder must not call
     * the loader. */
    atomic_int lock;
    KnownFunction known[MOST_HOOKED_FUNCTIONS];
    size_t known_count;
    Address allocator, c_library; /* any function of each */
    Address loader_base;
    size_t page_size;
    uint64_t hooked[HOOKED_BITS /
                    64]; /* a bit for each slot that was hooked since the last bindings_turn_on, by hash */
    char failures[MOST_FAILURES][NAME_MAX + 1];

    atomic_size_t failure_count;
    _Atomic uint64_t loads_seen; /* the loader's count, at the last whole scan */
    atomic_bool has_private_bindings, wants_another_scan;
} process;

/* Not a pthread mutex, whose functions may be an interposer's. */
static void lock(void) {
    if (!atomic_compare_exchange_strong(&process.lock, &(int){UNLOCKED}, LOCKED)) {
        while (atomic_exchange(&process.lock, CONTENDED) != UNLOCKED) {
            bare_system_call(SYS_futex, (long)&process.lock, FUTEX_WAIT_PRIVATE, CONTENDED, 0);
        }
    }
}

static void unlock(void) {
    if (atomic_exchange(&process.lock, UNLOCKED) == CONTENDED) {
        bare_system_call(SYS_futex, (long)&process.lock, FUTEX_WAKE_PRIVATE, 1, 0);
    }
}

static KnownFunction *find_known(const char *name) {
    for (KnownFunction *known = process.known; known < process.known + process.known_count; known++) {
        if (*name == *known->function->name && strcmp(name, known->function->name) == 0) {
            return known;
        }
    }
    return NULL;
}

/* 0 if the value is not a hook of the pool's. */
static Address target_of(const HookPool *pool, Address value) {
    for (size_t i = 0; i < HOOKS_IN_A_POOL; i++) {
        if (pool->hooks[i] == value) {
            return pool->targets[i];
        }
    }
    return 0;
}

/* 0 if the pool is used up. */
static Address hook_for(HookPool *pool, Address target) {
    for (size_t i = 0; i < HOOKS_IN_A_POOL; i++) {
        if (!pool->targets[i] || pool->targets[i] == target) {
            pool->targets[i] = target;
            return pool->hooks[i];
        }
    }
    return 0;
}

static void note_failure(const struct dl_phdr_info *library) {
    const char *name = *library->dlpi_name ? name_in_path(library->dlpi_name) : "the launcher";
    size_t count = process.failure_count;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(process.failures[i], name, NAME_MAX) == 0) {
            return;
        }
    }
    if (count < MOST_FAILURES) {
        memcpy(process.failures[count], name, strnlen(name, NAME_MAX));
        process.failure_count = count + 1;
    }
}

const char *bindings_failed_library(size_t number) {
    return number < process.failure_count ? process.failures[number] : NULL;
}

typedef struct {
    void (*visit)(const ImportSlot *slot, void *library);
    void (*check)(const struct dl_phdr_info *library); /* may be NULL */
    uint64_t loads; /* stop unless the loader's count is this; 0 to go on anyway */
} LibraryPass;

/* A library that binds a function to another definition than the first, as after RTLD_DEEPBIND, shows that we
 * can't tell what an unbound slot would get. */
static void check_binding(const ImportSlot *slot, void *library) {
    (void)library;
    const KnownFunction *known =
        slot->is_unbound || slot->is_data || slot->awaits_relocation ? NULL : find_known(slot->name);
    Address value = *slot->place;
    if (known && known->global && value && value != known->global && !target_of(known->function->pool, value)) {
        process.has_private_bindings = true;
    }
}

/* So does a second definition that is not the system's. Many libraries have their own `new`, which calls
 * malloc. */
static void check_definitions(const struct dl_phdr_info *library) {
    bool is_of_system =
        library_contains(library, process.c_library) || library->dlpi_addr == process.loader_base;
    for (const KnownFunction *known = process.known;
         !is_of_system && known < process.known + process.known_count; known++) {
        if (known->function->scope != HOOK_IF_OF_ALLOCATOR && !library_contains(library, known->global) &&
            image_export(library, known->function->name)) {
            process.has_private_bindings = true;
        }
    }
}

/* If another interposer has put its hook in front of ours, a second one of ours could make the two call each
 * other for ever. */
static bool may_take(const KnownFunction *known, const ImportSlot *slot, Address target) {
    size_t bit = hash_word(0, (Address)slot->place) % HOOKED_BITS;
    bool is_known = target == known->global || !(process.hooked[bit / 64] >> bit % 64 & 1);
    for (size_t i = 0; i < HOOKS_IN_A_POOL; i++) {
        is_known |= known->function->pool->targets[i] == target;
    }
    process.hooked[bit / 64] |= UINT64_C(1) << bit % 64;
    return is_known;
}

static bool is_in_scope(const KnownFunction *known, const struct dl_phdr_info *library) {
    return known->function->scope != HOOK_OUTSIDE_ALLOCATORS ||
           (!library_contains(library, process.allocator) && !library_contains(library, vm.some_function));
}

/* A program that is not position-independent can offer its own PLT entry as the definition. */
static bool knows_binding(const KnownFunction *known, const struct dl_phdr_info *library) {
    return !process.has_private_bindings && known->global &&
           (*library->dlpi_name || !library_contains(library, known->global));
}

/* Whether it is a library's own definition, of a function that is hooked only as the allocator has it. */
static bool is_beside_allocator(const KnownFunction *known, Address definition) {
    return definition != known->global && known->function->scope == HOOK_IF_OF_ALLOCATOR;
}

static void hook_slot(const ImportSlot *slot, void *library) {
    const KnownFunction *known = find_known(slot->name);
    Address value = *slot->place;
    if (!known || !known->is_on || !value || !is_in_scope(known, library) ||
        target_of(known->function->pool, value)) {
        return;
    }
    if (slot->awaits_relocation || (slot->is_unbound && !knows_binding(known, library))) {
        process.wants_another_scan = true;
        return;
    }
    Address target = slot->is_unbound ? known->global : value;
    if ((target != known->global && slot->is_data) || is_beside_allocator(known, target) ||
        !may_take(known, slot, target)) {
        return;
    }
    Address hook = hook_for(known->function->pool, target);
    if (!hook || !import_replace(slot, value, hook, process.page_size)) {
        note_failure(library);
    }
    /* A thread that is binding the slot just now overwrites our hook. */
    if (slot->is_unbound) {
        process.wants_another_scan = true;
    }
}

/* A slot that another interposer has taken since is left to it. */
static void restore_slot(const ImportSlot *slot, void *library) {
    (void)library;
    const KnownFunction *known = find_known(slot->name);
    Address value = *slot->place, target = known && !known->is_on ? target_of(known->function->pool, value) : 0;
    if (target) {
        import_replace(slot, value, target, process.page_size);
    }
}

static int visit_library(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    const LibraryPass *pass = argument;
    if (pass->loads && pass->loads != library->dlpi_adds + 1) {
        return true;
    }
    if (!library_contains(library, (Address)visit_library)) {
        lock();
        if (pass->check) {
            pass->check(library);
        }
        imports_visit(library, pass->visit, library);
        unlock();
    }
    return false;
}

static int read_loads(struct dl_phdr_info *library, size_t size, void *loads) {
    (void)size;
    *(uint64_t *)loads = library->dlpi_adds + 1;
    return true;
}

/* Never 0. */
static uint64_t count_loads(void) {
    uint64_t loads = 0;
    dl_iterate_phdr(read_loads, &loads);
    return loads;
}

/* glibc lists a library before it has relocated it, and a slot must not be touched until then. dladdr takes the
 * lock that dlopen holds. So if no library was added between a count before it and the scan, all are ready. */
void bindings_install(void) {
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        uint64_t loads = count_loads();
        dladdr(NULL, &(Dl_info){0});
        if (!dl_iterate_phdr(visit_library, &(LibraryPass){check_binding, check_definitions, loads}) &&
            !dl_iterate_phdr(visit_library, &(LibraryPass){hook_slot, NULL, loads})) {
            process.loads_seen = loads;
            return;
        }
    }
    process.wants_another_scan = true;
}

/* It need not wait for the loader: a library that is not ready has none of our hooks. */
void bindings_restore(void) {
    dl_iterate_phdr(visit_library, &(LibraryPass){restore_slot, NULL, 0});
}

bool bindings_lack_a_library(void) {
    return count_loads() != process.loads_seen;
}

bool bindings_take_retry(void) {
    return atomic_exchange(&process.wants_another_scan, false);
}

void bindings_expect_private_definitions(void) {
    process.has_private_bindings = true;
}

static int check_caller(struct dl_phdr_info *library, size_t size, void *caller) {
    (void)size;
    return library_contains(library, (Address)caller) &&
           (library_contains(library, vm.some_function) ||
            image_export(library, "Java_com_sun_jna_Native_findSymbol"));
}

Address bindings_hook_for_java(const char *name, Address definition, Address caller) {
    lock();
    const KnownFunction *known = find_known(name);
    bool is_wanted = known && known->is_on && !is_beside_allocator(known, definition);
    HookPool *pool = is_wanted ? known->function->pool : NULL;
    unlock();
    if (!pool || !dl_iterate_phdr(check_caller, (void *)caller)) {
        return definition;
    }
    lock();
    Address hook = hook_for(pool, definition);
    unlock();
    return hook ? hook : definition;
}

static void turn_on(const HookedFunction *function, Address global) {
    lock();
    KnownFunction *known = find_known(function->name);
    if (known || process.known_count < MOST_HOOKED_FUNCTIONS) {
        *(known ? known : &process.known[process.known_count++]) = (KnownFunction){function, global, true};
    }
    unlock();
}

void bindings_turn_on(const HookedFunction *functions, size_t count) {
    Address allocator = definition_of_allocator(), c_library = definition_of_c_library();
    Address loader_base = getauxval(AT_BASE);
    size_t page_size = getauxval(AT_PAGESZ);
    lock();
    process.allocator = allocator;
    process.c_library = c_library;
    process.loader_base = loader_base;
    process.page_size = page_size;
    memset(process.hooked, 0, sizeof process.hooked);
    unlock();
    for (const HookedFunction *function = functions; function < functions + count; function++) {
        bool is_optional = function->scope == HOOK_IF_OF_ALLOCATOR;
        Address global =
            is_optional ? definition_find_beside(function->name, allocator) : definition_find(function->name);
        if (global || !is_optional) {
            turn_on(function, global);
        }
    }
}

void bindings_turn_off(const HookedFunction *functions, size_t count) {
    lock();
    for (size_t i = 0; i < count; i++) {
        KnownFunction *known = find_known(functions[i].name);
        if (known) {
            known->is_on = false;
        }
    }
    unlock();
}
