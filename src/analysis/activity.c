#include "analysis/activity.h"

#include "profile/ownership.h"

#define SOCKET(prefix)                                                                                         \
    {                                                                                                          \
        prefix, {                                                                                              \
            .if_waiting = ACTIVITY_SOCKET, .is_own_wait = true                                                 \
        }                                                                                                      \
    }
#define FILES(prefix)                                                                                          \
    {                                                                                                          \
        prefix, {                                                                                              \
            .if_waiting = ACTIVITY_FILE, .is_own_wait = true                                                   \
        }                                                                                                      \
    }
#define OWN_WAIT(prefix)                                                                                       \
    {                                                                                                          \
        prefix, {                                                                                              \
            .if_waiting = ACTIVITY_WAITING, .is_own_wait = true                                                \
        }                                                                                                      \
    }
#define POOL(prefix)                                                                                           \
    {                                                                                                          \
        prefix, {                                                                                              \
            .if_waiting = ACTIVITY_WAITING, .is_own_wait = true, .is_pool = true                               \
        }                                                                                                      \
    }

/* The innermost frame that has a row decides. Clients that wait for a thread of their own count as sockets. */
static const struct {
    const char *prefix;
    StackMeaning meaning;
} rows[] = {
    SOCKET("sun.nio.ch.NioSocketImpl."),
    SOCKET("sun.nio.ch.SocketChannelImpl."),
    SOCKET("sun.nio.ch.SocketAdaptor"),
    SOCKET("sun.nio.ch.DatagramChannelImpl."),
    SOCKET("sun.nio.ch.SelectorImpl."),
    SOCKET("sun.nio.ch.Net."),
    SOCKET("java.net.Socket"),
    SOCKET("java.net.PlainSocketImpl."),
    SOCKET("java.net.InetAddress."),
    SOCKET("jdk.internal.net.http."),
    SOCKET("org.springframework.http.client."),
    SOCKET("org.springframework.web.reactive.function.client."),
    SOCKET("reactor.netty.http.client."),
    SOCKET("org.apache.tomcat.util.net.NioEndpoint$NioSocketWrapper."),
    SOCKET("org.eclipse.jetty.client."),
    SOCKET("org.eclipse.jetty.util.SharedBlockingCallback"),
    SOCKET("io.grpc.stub.ClientCalls."),
    SOCKET("io.lettuce.core."),
    SOCKET("okhttp3.internal.http2."),
    FILES("java.io.File"),
    FILES("java.io.RandomAccessFile."),
    FILES("java.io.UnixFileSystem."),
    FILES("java.nio.MappedByteBuffer."),
    FILES("sun.nio.ch.FileChannelImpl."),
    FILES("sun.nio.fs."),
    OWN_WAIT("java.lang.Thread.sleep"),
    POOL("com.zaxxer.hikari."),
    POOL("org.apache.commons.pool"),
    POOL("org.apache.tomcat.jdbc."),
    POOL("org.apache.hc.core5.pool."),
    POOL("org.apache.http.pool."),
    POOL("java.util.concurrent.Semaphore."),
    {"reactor.core.publisher.Blocking", {.if_waiting = ACTIVITY_WAITING, .awaits_publisher = true}},
};

static StackMeaning classify(const Profile *profile, Numbers stack) {
    StackMeaning meaning = {.if_waiting = ACTIVITY_WAITING};
    bool is_decided = false;
    for (size_t i = 0; i < stack.count; i++) {
        const Site *site = profile_site(profile, stack.items[i]);
        if (site_begins_with(profile, site, "java.lang.Jplumb")) {
            return (StackMeaning){.if_waiting = ACTIVITY_PROBE, .is_own_wait = true};
        }
        if (site_is_mine(profile, site)) {
            break;
        }
        for (size_t row = 0; !is_decided && row < COUNT_OF(rows); row++) {
            is_decided = site_begins_with(profile, site, rows[row].prefix);
            meaning = is_decided ? rows[row].meaning : meaning;
        }
        meaning.sets_timeout |= site_begins_with(profile, site, "reactor.core.publisher.Mono.timeout") ||
                                site_begins_with(profile, site, "reactor.core.publisher.Flux.timeout");
    }
    return meaning;
}

typedef struct {
    bool is_known;
    StackMeaning meaning;
} CachedMeaning;

StackMeaning activity_of_stack(const Profile *profile, uint32_t stack, Buffer *cache) {
    if (!cache->size && !buffer_extend(cache, (interner_count(&profile->stacks) + 1) * sizeof(CachedMeaning))) {
        return classify(profile, numbers_in(&profile->stacks, stack));
    }
    CachedMeaning *cached = BUFFER_ITEMS(cache, CachedMeaning) + stack;
    if (!cached->is_known) {
        *cached = (CachedMeaning){true, classify(profile, numbers_in(&profile->stacks, stack))};
    }
    return cached->meaning;
}
