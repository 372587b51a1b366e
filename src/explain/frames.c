#include "explain/frames.h"

#include "profile/idleness.h"

static const char pools[] =
    "com.zaxxer.hikari.util.ConcurrentBag.borrow org.apache.commons.pool2.impl.GenericObjectPool.borrowObject "
    "org.apache.commons.pool2.impl.GenericKeyedObjectPool.borrowObject "
    "org.apache.commons.pool.impl.GenericObjectPool.borrowObject "
    "org.apache.tomcat.dbcp.pool2.impl.GenericObjectPool.borrowObject "
    "org.apache.tomcat.jdbc.pool.ConnectionPool.borrowConnection "
    "org.apache.http.pool.AbstractConnPool.getPoolEntryBlocking "
    "org.apache.hc.client5.http.impl.classic.InternalExecRuntime.acquireEndpoint "
    "com.mchange.v2.resourcepool.BasicResourcePool.awaitAvailable "
    "com.alibaba.druid.pool.DruidDataSource.getConnectionInternal io.agroal.pool.ConnectionPool.handlerFrom "
    "com.mongodb.internal.connection.ConcurrentPool.get "
    "oracle.ucp.common.Core.borrowConnection java.util.concurrent.Semaphore.acquire "
    "java.util.concurrent.Semaphore.tryAcquire ";
static const char sleeps[] = "java.lang.Thread.sleep ";
static const char throwables[] = "java.lang.Throwable.<init> java.lang.Throwable.fillInStackTrace ";

bool is_named_like_pool(const Explainer *explainer, uint32_t stack) {
    static const char *const marks[] = {
        ".borrow",      ".borrowObject", ".borrowConnection", ".getConnection",     ".acquireConnection",
        "Pool.acquire", "Pool.lease",    "Pool.checkOut",     "ConnectionPool.get", "ConnectionPool.take"};
    Text method = profile_string(explainer->profile, innermost_outside_jdk(explainer, stack));
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        found |= text_ends_with(method, marks[i]);
    }
    return found;
}

bool waits_for_pool(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    return idleness_known(explainer->profile, stack) == IDLE_NOT && is_parked(explainer, stack) &&
           !has_frame(explainer, stack, sleeps) &&
           (has_callee(explainer, stack, pools) || (is_named_like_pool(explainer, stack) &&
                                                    activity_if_waiting(explainer, stack) == ACTIVITY_WAITING));
}

bool makes_exception(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    return has_frame(explainer, stack, throwables);
}

bool is_explicit_collection(Text reason) {
    static const char *const causes[] = {"System.gc", "Heap Inspection", "Heap Dump", "Diagnostic Command",
                                         "JvmtiEnv ForceGarbageCollection"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        found |= text_contains(reason, causes[i]);
    }
    return found;
}

Ranking rank_waits(Explainer *explainer, StackTest test, const Series **series) {
    const Series *wall = series_of(explainer, KIND_WALL), *waits = series_of(explainer, KIND_LOCK);
    Ranking sampled = rank_methods(explainer, (RankingQuery){wall, .test = test});
    Ranking exact = rank_methods(explainer, (RankingQuery){waits, test, .by_label = true});
    /* Samples are noisy, so they must have clearly more. */
    bool is_exact = exact.total >= sampled.total / 2;
    *series = is_exact ? waits : wall;
    return is_exact ? exact : sampled;
}

void cannot_judge_waits(Explainer *explainer) {
    cannot_judge(
        explainer,
        has_jdk_events(explainer)
            ? "No long wait stands out, but the JDK leaves out short ones. Record with jplumb's --wall."
            : "It has no wall-clock samples. Record with --wall.");
}

bool is_deadlocked_in(Explainer *explainer, uint32_t method) {
    const Buffer *threads = &explainer->profile->deadlocked.threads;
    bool found = false;
    for (size_t i = 0; i < BUFFER_COUNT(threads, DeadlockedThread); i++) {
        found |= blame_of(explainer, BUFFER_ITEMS(threads, DeadlockedThread)[i].stack).method == method;
    }
    return found;
}
