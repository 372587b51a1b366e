#include "agent/hooks/hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "agent/hooks/imports.h"
#include "agent/hotspot/layout.h"
#include "agent/native/image.h"
#include "arch/detours.h"
#include "base/hash.h"
#include "base/libc.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"

#define SCAN_PERIOD SECOND

enum { MOST_FAILURES = 16, MOST_TRIES = 4, MOST_THREADS_INSIDE = 32, HOOKED_BITS = 1 << 17 };

typedef struct {
    const HookedFunction *function;
    Address global; /* the definition that the loader finds first; 0 if there is none */
    bool is_on;
} KnownFunction;

/* Global, because the hooks belong to the process, and a call of dlsym can come at any time. */
static struct {
    /* For the rest, and for rewriting slots. Callbacks of dl_iterate_phdr take it, so its holder must not call
     * the loader. */
    pthread_mutex_t lock;
    KnownFunction known[MOST_HOOKED_FUNCTIONS];
    size_t known_count;
    Address allocator, c_library; /* any function of each */
    uint64_t
        hooked[HOOKED_BITS / 64]; /* a bit for each slot that was hooked since the last hooks_add, by hash */
    char failures[MOST_FAILURES][NAME_MAX + 1];

    atomic_size_t failure_count, users;
    _Atomic pid_t pid, threads_inside[MOST_THREADS_INSIDE];
    _Atomic uint64_t loads_seen; /* the loader's count, at the last whole scan */
    atomic_bool has_private_bindings, wants_another_scan;

    /* The service thread's. */
    uint64_t scan_due;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

static HookPool dlsym_pool, dlopen_pool;
static const HookedFunction loader_functions[] = {{"dlsym", &dlsym_pool, HOOK_EVERYWHERE},
                                                  {"dlopen", &dlopen_pool, HOOK_EVERYWHERE}};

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

const char *hooks_failed_library(size_t number) {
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
        library_contains(library, process.c_library) || library->dlpi_addr == getauxval(AT_BASE);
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

static void install(const ImportSlot *slot, void *library) {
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
    if ((target != known->global && (slot->is_data || known->function->scope == HOOK_IF_OF_ALLOCATOR)) ||
        !may_take(known, slot, target)) {
        return;
    }
    Address hook = hook_for(known->function->pool, target);
    if (!hook || !import_replace(slot, value, hook)) {
        note_failure(library);
    }
    /* A thread that is binding the slot just now overwrites our hook. */
    if (slot->is_unbound) {
        process.wants_another_scan = true;
    }
}

/* A slot that another interposer has taken since is left to it. */
static void restore(const ImportSlot *slot, void *library) {
    (void)library;
    const KnownFunction *known = find_known(slot->name);
    Address value = *slot->place, target = known && !known->is_on ? target_of(known->function->pool, value) : 0;
    if (target) {
        import_replace(slot, value, target);
    }
}

static int visit_library(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    const LibraryPass *pass = argument;
    if (pass->loads && pass->loads != library->dlpi_adds + 1) {
        return true;
    }
    if (!library_contains(library, (Address)visit_library)) {
        pthread_mutex_lock(&process.lock);
        if (pass->check) {
            pass->check(library);
        }
        imports_visit(library, pass->visit, library);
        pthread_mutex_unlock(&process.lock);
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
static void scan(void) {
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        uint64_t loads = count_loads();
        dladdr(NULL, &(Dl_info){0});
        if (!dl_iterate_phdr(visit_library, &(LibraryPass){check_binding, check_definitions, loads}) &&
            !dl_iterate_phdr(visit_library, &(LibraryPass){install, NULL, loads})) {
            process.loads_seen = loads;
            return;
        }
    }
    process.wants_another_scan = true;
}

/* Any function that we call may be an interposer's, which calls dlsym and so comes back here. Returns the place
 * to leave by, or NULL if the thread is inside already or too many are. */
static _Atomic pid_t *enter(void) {
    pid_t tid = thread_id();
    _Atomic pid_t *end = process.threads_inside + MOST_THREADS_INSIDE, *place = process.threads_inside;
    for (_Atomic pid_t *each = place; each < end; each++) {
        if (*each == tid) {
            return NULL;
        }
    }
    while (place < end && !atomic_compare_exchange_strong(place, &(pid_t){0}, tid)) {
        place++;
    }
    return place < end ? place : NULL;
}

static void leave(_Atomic pid_t *place) {
    if (place) {
        *place = 0;
    }
}

/* For a thread that can't be inside already. */
static _Atomic pid_t *wait_to_enter(void) {
    _Atomic pid_t *place;
    while (!(place = enter())) {
        usleep(1000);
    }
    return place;
}

/* In the child of a fork, a thread that is gone may hold our lock or the loader's. */
static Address on_loader_call(Address first, Address second, size_t number) {
    (void)first;
    enum { DEEP_BINDING = 8 }; /* RTLD_DEEPBIND, which musl lacks */
    int callers_errno = errno;
    bool is_dlopen = number >= HOOKS_IN_A_POOL;
    if (is_dlopen && (second & DEEP_BINDING)) {
        process.has_private_bindings = true;
    }
    bool may_scan = !is_dlopen && process.users && bare_system_call(SYS_getpid, 0, 0, 0, 0) == process.pid;
    _Atomic pid_t *place = may_scan ? enter() : NULL;
    if (place && count_loads() != process.loads_seen) {
        scan();
    }
    leave(place);
    errno = callers_errno;
    return (is_dlopen ? &dlopen_pool : &dlsym_pool)->targets[number % HOOKS_IN_A_POOL];
}

bool hooks_share_library(Address function, Address other) {
    Dl_info one, two;
    return function && other && dladdr((void *)function, &one) && dladdr((void *)other, &two) &&
           one.dli_fbase == two.dli_fbase;
}

static void turn_on(const HookedFunction *functions, size_t count) {
    Address allocator = (Address)dlsym(RTLD_DEFAULT, "malloc"),
            c_library = (Address)dlsym(RTLD_DEFAULT, "getopt_long_only");
    for (const HookedFunction *function = functions; function < functions + count; function++) {
        Address global = (Address)dlsym(RTLD_DEFAULT, function->name);
        bool is_wanted = function->scope != HOOK_IF_OF_ALLOCATOR || hooks_share_library(global, allocator);
        pthread_mutex_lock(&process.lock);
        KnownFunction *known = find_known(function->name);
        if (is_wanted && (known || process.known_count < MOST_HOOKED_FUNCTIONS)) {
            *(known ? known : &process.known[process.known_count++]) = (KnownFunction){function, global, true};
        }
        process.allocator = allocator;
        process.c_library = c_library;
        memset(process.hooked, 0, sizeof process.hooked);
        pthread_mutex_unlock(&process.lock);
    }
    dlerror();
}

static void turn_off(const HookedFunction *functions, size_t count) {
    pthread_mutex_lock(&process.lock);
    for (size_t i = 0; i < count; i++) {
        KnownFunction *known = find_known(functions[i].name);
        if (known) {
            known->is_on = false;
        }
    }
    pthread_mutex_unlock(&process.lock);
}

_Static_assert(2 * HOOKS_IN_A_POOL <= DETOUR_COUNT, "each of the loader's functions has a pool of detours");

void hooks_add(const HookedFunction *functions, size_t count) {
    if (!detour_callback) {
        detour_callback = on_loader_call;
        for (size_t i = 0; i < HOOKS_IN_A_POOL; i++) {
            dlsym_pool.hooks[i] = detour_address(i);
            dlopen_pool.hooks[i] = detour_address(HOOKS_IN_A_POOL + i);
        }
    }
    _Atomic pid_t *place = wait_to_enter();
    process.pid = getpid();
    process.users++;
    turn_on(loader_functions, COUNT_OF(loader_functions));
    turn_on(functions, count);
    scan();
    leave(place);
}

/* It need not wait for the loader: a library that is not ready has none of our hooks. */
void hooks_remove(const HookedFunction *functions, size_t count) {
    _Atomic pid_t *place = wait_to_enter();
    turn_off(functions, count);
    if (--process.users == 0) {
        turn_off(loader_functions, COUNT_OF(loader_functions));
    }
    dl_iterate_phdr(visit_library, &(LibraryPass){restore, NULL, 0});
    leave(place);
}

bool hooks_need_maintenance(void) {
    return process.users > 0;
}

uint64_t hooks_maintain(void) {
    if (clock_now() >= process.scan_due) {
        uint64_t own_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
        _Atomic pid_t *place = wait_to_enter();
        if (atomic_exchange(&process.wants_another_scan, false) || count_loads() != process.loads_seen) {
            scan();
        }
        leave(place);
        process.scan_due = clock_now() + clock_pause_after(own_cpu, SCAN_PERIOD);
    }
    return process.scan_due;
}
