#include "profile/idleness.h"

/* The methods in which threads wait for work. Only the end of a name is compared, so that shaded copies match.
 */
static const struct {
    const char *method;
    Idleness idleness;
    bool runs_work; /* it also runs tasks, so it is idle only while it calls one of `waits` */
} idle_methods[] = {
    {"ThreadPoolExecutor.getTask", IDLE_POOL, false},
    {"ForkJoinPool.awaitWork", IDLE_POOL, false},
    {"DelayScheduler.loop", IDLE_POOL, true},
    {"TimerThread.mainLoop", IDLE_POOL, true},
    {"QueuedThreadPool$Runner.idleJobPoll", IDLE_POOL, false},
    {"ReservedThreadExecutor$ReservedThread.reservedWait", IDLE_POOL, false},
    {"ReservedThreadExecutor$ReservedThread.waitForTask", IDLE_POOL, false},
    {"ManagedSelector.nioSelect", IDLE_POOL, false},
    {"ServerConnector.accept", IDLE_POOL, false},
    {"NioEndpoint$Poller.run", IDLE_POOL, true},
    {"NioEndpoint.serverSocketAccept", IDLE_POOL, false},
    {"NioEventLoop.select", IDLE_POOL, false},
    {"NioIoHandler.select", IDLE_POOL, false},
    {"netty.channel.epoll.Native.epollWait", IDLE_POOL, false},
    {"SingleThreadEventExecutor.takeTask", IDLE_POOL, false},
    {"HashedWheelTimer$Worker.waitForNextTick", IDLE_POOL, false},
    {"CoroutineScheduler$Worker.park", IDLE_POOL, false},
    {"ServerImpl$Dispatcher.run", IDLE_POOL, true},
    {"HttpClientImpl$SelectorManager.run", IDLE_POOL, true},
    {"xnio.nio.WorkerThread.run", IDLE_POOL, true},
    {"EnhancedQueueExecutor$PoolThreadNode.park", IDLE_POOL, false},
    {"AsyncAppenderBase$Worker.run", IDLE_POOL, true},
    {"NioBlockingSelector$BlockPoller.run", IDLE_POOL, true},
    /* These only keep a server's process alive. */
    {"StandardServer.await", IDLE_POOL, false},
    {"jetty.server.Server.join", IDLE_POOL, false},
    {"NettyWebServer$1.run", IDLE_POOL, false},
    {"SpringApplication$KeepAlive.lambda$startKeepAliveThread$0", IDLE_POOL, false},
    {"ApplicationLifecycleManager.run", IDLE_POOL, true},
    {"ref.Finalizer$FinalizerThread.run", IDLE_JVM, true},
    {"KeepAliveCache.run", IDLE_JVM, false},
    {"ProcessHandleImpl.waitForProcessExit0", IDLE_JVM, false},
    {"ref.ReferenceQueue.remove", IDLE_JVM, false},
    {"ref.NativeReferenceQueue.remove", IDLE_JVM, false},
    {"ref.Reference$ReferenceHandler.run", IDLE_JVM, false},
    {"ch.Poller.pollerLoop", IDLE_JVM, false},
    {"ch.Poller.subPollerLoop", IDLE_JVM, false},
    {"VirtualThread.unblockVirtualThreads", IDLE_JVM, false},
};

static const char *const waits[] = {"java.lang.Object.wait",
                                    "LockSupport.park",
                                    "LockSupport.parkNanos",
                                    "SelectorImpl.select",
                                    "ReferenceQueue.remove",
                                    "BlockingQueue.take",
                                    "ConditionObject.awaitUninterruptibly"};

/* Packages can be spelt with slashes, or left out. */
static bool is_named(Text name, const char *method) {
    size_t left = strlen(method);
    for (; left && name.size; left--, name.size--) {
        char character = name.data[name.size - 1];
        if ((character == '/' ? '.' : character) != method[left - 1]) {
            return false;
        }
    }
    return left == 0 || method[left - 1] == '.';
}

static bool is_wait(Text name) {
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        found |= is_named(name, waits[i]);
    }
    return found;
}

bool stack_is_jvms_own(const Profile *profile, Numbers stack) {
    bool in_jvm = false;
    for (size_t i = 0; i < stack.count; i++) {
        const Site *site = profile_site(profile, stack.items[i]);
        if (site_is_java(site)) {
            return false;
        }
        Text library = profile_string(profile, site->library);
        in_jvm |= text_is(library, "libjvm.so") || text_is(library, "libjli.so") ||
                  text_is(profile_string(profile, site->name), "[no_java_frames]");
    }
    return in_jvm;
}

Idleness idleness_classify(const Profile *profile, Numbers stack) {
    Text callee = text_of("");
    for (size_t i = 0; i < stack.count; i++) {
        const Site *site = profile_site(profile, stack.items[i]);
        Text name = profile_string(profile, site->name);
        for (size_t known = 0; site_is_java(site) && known < COUNT_OF(idle_methods); known++) {
            if (is_named(name, idle_methods[known].method) &&
                (!idle_methods[known].runs_work || is_wait(callee))) {
                return idle_methods[known].idleness;
            }
        }
        callee = name;
    }
    return stack_is_jvms_own(profile, stack) ? IDLE_JVM : IDLE_NOT;
}

/* The cache holds the Idleness plus one, and 0 for a stack that has not been classified. */
Idleness idleness_of(Profile *profile, uint32_t stack) {
    Buffer *cache = &profile->idleness;
    if (stack >= cache->size && !buffer_extend(cache, stack + 1 - cache->size)) {
        profile->failed = true;
    } else if (!cache->data[stack]) {
        cache->data[stack] = (uint8_t)(1 + idleness_classify(profile, numbers_in(&profile->stacks, stack)));
    }
    return idleness_known(profile, stack);
}

Idleness idleness_known(const Profile *profile, uint32_t stack) {
    uint8_t cached = stack < profile->idleness.size ? profile->idleness.data[stack] : 0;
    return cached ? (Idleness)(cached - 1) : IDLE_NOT;
}
