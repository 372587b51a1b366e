#include "profile/ownership.h"

#include "base/min_max.h"
#include "base/parallel.h"
#include "base/word_list.h"
#include "profile/idleness.h"

typedef enum { OWNER_UNSEEN, OWNER_GENERATED, OWNER_JDK, OWNER_LIBRARY, OWNER_UNKNOWN, OWNER_MINE } Owner;

typedef enum { RANK_MEANS = 1, RANK_OTHER, RANK_JDK, RANK_LIBRARY, RANK_MINE } Rank;

enum { MOST_GUESSES = 6 };

/* Lists of words, with a space after each. */
static const char jdk[] = "java. javax. jdk. sun. jplumb. ";
static const char libraries[] =
    "com.sun. jakarta. kotlin. kotlinx. scala. groovy. clojure. akka. play. zio. cats. reactor. rx. "
    "io.reactivex. "
    "org.springframework. org.apache. org.eclipse. org.glassfish. org.jboss. org.wildfly. org.xnio. "
    "org.hibernate. "
    "org.jooq. org.mybatis. org.h2. org.postgresql. org.mariadb. org.sqlite. org.slf4j. org.junit. junit. "
    "org.testng. "
    "org.gradle. worker.org.gradle. org.openjdk. org.codehaus. org.aspectj. org.bouncycastle. org.yaml. "
    "org.jetbrains. "
    "org.mockito. org.objectweb. org.reactivestreams. org.rocksdb. org.mozilla. org.jruby. org.thymeleaf. "
    "io.netty. "
    "io.undertow. io.vertx. io.quarkus. io.micronaut. io.helidon. io.smallrye. io.ktor. io.javalin. "
    "io.dropwizard. "
    "io.grpc. io.lettuce. io.r2dbc. io.micrometer. io.prometheus. io.opentelemetry. com.fasterxml. "
    "tools.jackson. "
    "com.google. com.zaxxer. com.mysql. com.mongodb. com.microsoft.sqlserver. com.amazonaws. software.amazon. "
    "com.github.benmanes. com.linecorp.armeria. com.lmax. com.intellij. com.newrelic. co.elastic. datadog. "
    "oracle. weblogic. com.bea. com.ibm.ws. com.ibm.websphere. "
    "redis.clients. ch.qos. net.bytebuddy. okhttp3. okio. retrofit2. feign. one.profiler. ";
/* Main classes that only start someone else's code. */
static const char launchers[] =
    "org.springframework.boot.loader. org.apache.catalina. org.apache.maven. org.codehaus.plexus. org.gradle. "
    "worker.org.gradle. org.eclipse.jetty. org.jboss. org.junit. org.testng. org.openjdk.jmh. io.quarkus. "
    "io.vertx. "
    "io.ktor. com.intellij. com.sun.tools.javac.launcher. clojure. weblogic. com.ibm.ws. ";
static const char generated[] = "$$Lambda $$SpringCGLIB$$ $$EnhancerBy $$FastClassBy $HibernateProxy$ $Proxy "
                                "_ClientProxy. _Subclass. $ByteBuddy$ ";
static const char means_of_waiting[] =
    "jdk.internal.misc.Unsafe. sun.misc.Unsafe. java.util.concurrent.locks. java.lang.Object.wait "
    "java.lang.Thread.sleep java.lang.VirtualThread. jdk.internal.vm.Continuation. ";
static const char native_means[] =
    "malloc calloc realloc valloc memalign aligned_alloc posix_memalign mmap mremap __libc_malloc "
    "__libc_calloc "
    "__libc_realloc __GI___libc_ __mmap tc_ operator os::malloc os::realloc os::strdup AllocateHeap "
    "ReallocateHeap "
    "Chunk:: ChunkPool:: Arena:: resource_allocate_bytes pthread_mutex_lock __pthread_mutex_lock "
    "___pthread_mutex_lock pthread_rwlock_ __pthread_rwlock_ ___pthread_rwlock_ Mutex::lock Monitor::lock ";
/* Parts of a package's name that say nothing of whose it is. */
static const char domains[] = "com org net edu gov dev biz info ";
static const char shared_domains[] = "co com org ac gov github gitlab ";

static bool is_any(Text text, const char *list) {
    FOR_EACH_WORD(word, list) {
        if (text_compare(text, word) == 0) {
            return true;
        }
    }
    return false;
}

static Text full_name(const Profile *profile, const Site *site) {
    return profile_string(profile, site->full_name ? site->full_name : site->name);
}

bool site_begins_with(const Profile *profile, const Site *site, const char *prefix) {
    return site_is_java(site) && name_begins_with(full_name(profile, site), text_of(prefix));
}

/* Up to the last separator. A hidden class has one of its own, before its number. */
static Text without_last_part(Text name) {
    size_t end = 0;
    for (size_t at = 0; at + 1 < name.size; at++) {
        bool is_digit_next = name.data[at + 1] >= '0' && name.data[at + 1] <= '9';
        end = (name.data[at] == '.' || name.data[at] == '/') && !is_digit_next ? at : end;
    }
    return (Text){name.data, end};
}

Text site_package(const Profile *profile, const Site *site) {
    return without_last_part(without_last_part(full_name(profile, site)));
}

/* The part of a package that names its owner: com.example, io.github.someone, or shop. */
static Text root_of(Text package) {
    size_t end = 0;
    for (int part = 0; end < package.size; part++) {
        size_t start = end + (part > 0);
        for (end = start; end < package.size && package.data[end] != '.' && package.data[end] != '/';) {
            end++;
        }
        Text word = {package.data + start, end - start};
        if (!(part == 0 ? word.size <= 2 || is_any(word, domains)
                        : part == 1 && is_any(word, shared_domains))) {
            break;
        }
    }
    return (Text){package.data, end};
}

static Owner owner_by_name(Text name) {
    FOR_EACH_WORD(mark, generated) {
        if (memmem(name.data, name.size, mark.data, mark.size)) {
            return OWNER_GENERATED;
        }
    }
    return name_begins_with_any(name, jdk)         ? OWNER_JDK
           : name_begins_with_any(name, libraries) ? OWNER_LIBRARY
                                                   : OWNER_UNKNOWN;
}

static Owner owner_of(const Profile *profile, const Site *site) {
    const Buffer *owners = &profile->ownership.owners;
    uint32_t name = site->full_name ? site->full_name : site->name;
    return site_is_java(site) && name < owners->size ? (Owner)owners->data[name] : OWNER_UNSEEN;
}

bool site_is_mine(const Profile *profile, const Site *site) {
    return owner_of(profile, site) == OWNER_MINE;
}

bool site_is_application_code(const Profile *profile, const Site *site) {
    return owner_of(profile, site) >= OWNER_LIBRARY;
}

bool site_is_own_code(const Profile *profile, const Site *site) {
    return interner_count(&profile->ownership.packages) ? site_is_mine(profile, site)
                                                        : site_is_application_code(profile, site);
}

#define FOR_EACH_JAVA_SITE(site, profile)                                                                      \
    for (uint32_t number = 1; number <= interner_count(&(profile)->sites); number++)                           \
        for (const Site *(site) = profile_site(profile, number); (site) && site_is_java(site); (site) = NULL)

static void set_owner(Profile *profile, const Site *site, Owner owner) {
    profile->ownership.owners.data[site->full_name ? site->full_name : site->name] = (uint8_t)owner;
}

/* A package or a class, with all that is inside it. */
static bool is_within(Text name, Text outer) {
    return name_begins_with(name, outer) && (name.size == outer.size || strchr("./$", name.data[outer.size]));
}

/* An empty package is the default one. A known library inside a guess stays a library, unless the guess is in
 * it. */
static void add_guess(Profile *profile, Text package, bool is_in_library) {
    Buffer copy = {0};
    for (size_t i = 0; i < package.size; i++) {
        buffer_append_byte(&copy, package.data[i] == '/' ? '.' : (uint8_t)package.data[i]);
    }
    bool is_used = false;
    FOR_EACH_JAVA_SITE(site, profile) {
        Text own = site_package(profile, site);
        if (owner_of(profile, site) >= (is_in_library ? OWNER_LIBRARY : OWNER_UNKNOWN) &&
            (copy.size ? is_within(own, buffer_text(&copy)) : !own.size)) {
            set_owner(profile, site, OWNER_MINE);
            is_used = true;
        }
    }
    profile->failed |=
        copy.failed || (is_used && !interner_add_text(&profile->ownership.packages, buffer_text(&copy)));
    buffer_free(&copy);
}

static void guess_from_main_classes(Profile *profile) {
    const Interner *classes = &profile->summary.main_classes;
    for (uint32_t i = 1; i <= interner_count(classes); i++) {
        Text name = interner_get(classes, i), package = without_last_part(name);
        bool is_in_library = name_begins_with_any(name, libraries);
        if (!text_ends_with(name, ".jar") && !text_ends_with(name, ".war") &&
            !name_begins_with_any(name, launchers)) {
            add_guess(profile, is_in_library ? package : root_of(package), is_in_library);
        }
    }
    profile->ownership.is_from_main_class = interner_count(&profile->ownership.packages) > 0;
}

typedef struct {
    const Profile *profile;
    Buffer owners;    /* uint8_t for each site */
    Buffer outermost; /* uint32_t for each stack: 0, MINE, or its outermost site whose owner is unknown */
} StackOwners;

#define MINE UINT32_MAX

/* Frameworks call the application, and it calls libraries. So it is the outermost code that is no known
 * library. */
static void find_outermost(void *state, size_t first, size_t end) {
    const StackOwners *found = state;
    const uint8_t *owners = found->owners.data;
    for (size_t number = MAX(first, 1); number < end; number++) {
        Numbers stack = numbers_in(&found->profile->stacks, (uint32_t)number);
        uint32_t outermost = 0;
        for (size_t i = 0; i < stack.count && outermost != MINE; i++) {
            Owner owner = (Owner)owners[stack.items[i]];
            outermost = owner == OWNER_MINE ? MINE : owner == OWNER_UNKNOWN ? stack.items[i] : outermost;
        }
        BUFFER_ITEMS(&found->outermost, uint32_t)[number] = outermost;
    }
}

typedef struct {
    Interner roots;
    Buffer counts; /* uint64_t for each root */
    uint64_t mine, others;
} RootCounts;

static void count_stack(const Profile *profile, uint32_t outermost, uint64_t count, RootCounts *found) {
    uint32_t root =
        outermost && outermost != MINE
            ? interner_add_text(&found->roots, root_of(site_package(profile, profile_site(profile, outermost))))
            : 0;
    found->mine += outermost == MINE ? count : 0;
    if (root &&
        (root <= BUFFER_COUNT(&found->counts, uint64_t) || buffer_extend(&found->counts, sizeof count))) {
        BUFFER_ITEMS(&found->counts, uint64_t)[root - 1] += count;
        found->others += count;
    }
}

static RootCounts count_roots(Profile *profile) {
    size_t stacks = (size_t)interner_count(&profile->stacks) + 1;
    StackOwners owners = {.profile = profile};
    RootCounts found = {0};
    Buffer memory = {0};
    uint64_t *counts = buffer_extend(&memory, stacks * sizeof *counts);
    if (counts && buffer_extend(&owners.owners, interner_count(&profile->sites) + 1) &&
        buffer_extend(&owners.outermost, stacks * sizeof(uint32_t))) {
        FOR_EACH_JAVA_SITE(site, profile) {
            owners.owners.data[number] = (uint8_t)owner_of(profile, site);
        }
        parallel_for_ranges(stacks, find_outermost, &owners);
        FOR_EACH_SERIES(series, profile) {
            for (uint32_t number = 1; number <= interner_count(&series->buckets); number++) {
                counts[INTERNED(&series->buckets, Bucket, number)->stack] +=
                    series_weight(series, number).count;
            }
        }
    }
    BUFFER_FOR_EACH(uint32_t, outermost, &owners.outermost) {
        if (counts && idleness_known(profile, (uint32_t)index) == IDLE_NOT) {
            count_stack(profile, *outermost, MAX(counts[index], 1), &found);
        }
    }
    profile->failed |= !owners.outermost.size || found.counts.failed;
    buffer_free(&memory);
    buffer_free(&owners.owners);
    buffer_free(&owners.outermost);
    return found;
}

/* Only where the main class explains little, as when it is a launcher. */
static void guess_from_stacks(Profile *profile) {
    RootCounts found = count_roots(profile);
    for (uint32_t i = 0; found.mine < found.others / 9 + 1 && i < BUFFER_COUNT(&found.counts, uint64_t); i++) {
        if (BUFFER_ITEMS(&found.counts, uint64_t)[i] >= found.others / (MOST_GUESSES + 2)) {
            add_guess(profile, interner_get(&found.roots, i + 1), false);
            profile->ownership.is_from_stacks = true;
        }
    }
    buffer_free(&found.counts);
    interner_free(&found.roots);
}

/* Each is a package or a class, or else a pattern as for --include. */
static void take_patterns(Profile *profile) {
    Interner *patterns = &profile->ownership.packages;
    Buffer lines = {0};
    for (const char *at = profile->options->mine; *(at += strspn(at, ", \n"));) {
        size_t start = lines.size, plain = strcspn(at, "*?+[(|\\, \n");
        for (; *at && !strchr(", \n", *at); at++) {
            buffer_append_byte(&lines, *at == '/' ? '.' : (uint8_t)*at);
        }
        /* "com.shop.*" is a package, as in an import. As an expression it would match com.shopping too. */
        lines.size -= plain > 1 && lines.size == start + plain + 1 && text_ends_with(buffer_text(&lines), ".*");
        lines.size -= lines.size > start + 1 && text_ends_with(buffer_text(&lines), ".");
        profile->failed |= !interner_add_text(patterns, text_after(buffer_text(&lines), start));
        buffer_printf(&lines, "\n");
    }
    Matcher matcher;
    bool has_matched = false;
    Error error;
    if (!matcher_init(&matcher, buffer_text(&lines).data, &error)) {
        warn(&profile->warnings, "--mine: %s", error.text);
    }
    profile->failed |= lines.failed;
    FOR_EACH_JAVA_SITE(site, profile) {
        Text name = full_name(profile, site);
        bool matches = matcher_matches(&matcher, name) || matcher_matches(&matcher, without_last_part(name));
        for (uint32_t i = 1; !matches && i <= interner_count(patterns); i++) {
            matches = is_within(name, interner_get(patterns, i));
        }
        if (matches && owner_of(profile, site) != OWNER_GENERATED) {
            set_owner(profile, site, OWNER_MINE);
            has_matched = true;
        }
    }
    if (!has_matched) {
        warn(&profile->warnings,
             "--mine matches no method in the samples; it takes a package, such as com.example");
    }
    matcher_free(&matcher);
    buffer_free(&lines);
}

static Rank rank_of(const Profile *profile, const Site *site) {
    Owner owner = owner_of(profile, site);
    if (owner >= OWNER_LIBRARY) {
        return owner == OWNER_MINE ? RANK_MINE : RANK_LIBRARY;
    }
    if (owner == OWNER_JDK && !name_begins_with_any(full_name(profile, site), means_of_waiting)) {
        return RANK_JDK;
    }
    bool is_means = !site_is_java(site) && name_begins_with_any(full_name(profile, site), native_means);
    return site->type == FRAME_TYPE_LABEL || is_means ? RANK_MEANS : RANK_OTHER;
}

static void rank_sites(void *state, size_t first, size_t end) {
    Profile *profile = state;
    for (size_t site = MAX(first, 1); site < end; site++) {
        profile->ownership.ranks.data[site] = (uint8_t)rank_of(profile, profile_site(profile, (uint32_t)site));
    }
}

void ownership_decide(Profile *profile) {
    if (!buffer_extend(&profile->ownership.owners, interner_count(&profile->strings) + 1)) {
        profile->failed = true;
        return;
    }
    FOR_EACH_JAVA_SITE(site, profile) {
        if (owner_of(profile, site) == OWNER_UNSEEN) {
            set_owner(profile, site, owner_by_name(full_name(profile, site)));
        }
    }
    if (*profile->options->mine) {
        take_patterns(profile);
    } else {
        guess_from_main_classes(profile);
        guess_from_stacks(profile);
    }
    profile->failed |= !buffer_extend(&profile->ownership.ranks, interner_count(&profile->sites) + 1);
    parallel_for_ranges(profile->ownership.ranks.size, rank_sites, profile);
}

Blame ownership_blame(const Profile *profile, uint32_t number) {
    Numbers stack = numbers_in(&profile->stacks, number);
    const uint8_t *ranks = profile->ownership.ranks.data;
    uint32_t best = 0, depth = 0, callee = 0;
    for (uint32_t i = 0; i < stack.count && best < RANK_MINE; i++) {
        if (ranks[stack.items[i]] > best) {
            best = ranks[stack.items[i]];
            depth = i;
        }
    }
    for (uint32_t i = depth; !callee && i-- > 0;) {
        const Site *site = profile_site(profile, stack.items[i]);
        callee = site->type == FRAME_TYPE_LABEL || owner_of(profile, site) == OWNER_GENERATED ? 0 : site->name;
    }
    return (Blame){best ? profile_site(profile, stack.items[depth])->name : 0, callee};
}

AllocationSite ownership_site(const Profile *profile, uint32_t stack) {
    Blame blame = ownership_blame(profile, stack);
    uint32_t leaf = profile_site(profile, numbers_in(&profile->stacks, stack).items[0])->name;
    return (AllocationSite){stack, leaf, blame.method, blame.callee};
}
