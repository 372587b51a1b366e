/* Pools of connections and of threads that have none to spare. */
#include "explain/frames.h"
#include "explain/slow_routes.h"
#include "profile/idleness.h"

enum { MOST_POOLS = 2 };

static const char semaphores[] = "java.util.concurrent.Semaphore. ";
static const char workers[] = "java.util.concurrent.ThreadPoolExecutor.runWorker "
                              "org.apache.tomcat.util.threads.ThreadPoolExecutor.runWorker "
                              "org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.run ";
static const char futures[] = "java.util.concurrent.FutureTask.get java.util.concurrent.CompletableFuture.get "
                              "java.util.concurrent.CompletableFuture.join ";
/* A task that loops over a queue of its own is as idle as a free worker. */
static const char queues[] = "java.util.concurrent.LinkedBlocking java.util.concurrent.ArrayBlockingQueue. "
                             "java.util.concurrent.SynchronousQueue. java.util.concurrent.DelayQueue. "
                             "sun.nio.ch.SelectorImpl. ";

static void judge_pool(Explainer *explainer, const MethodSum *sum, const Series *series) {
    /* A bare semaphore often limits work on purpose, or signals it. */
    bool is_semaphore = name_begins_with_any(profile_string(explainer->profile, sum->callee), semaphores) &&
                        !is_named_like_pool(explainer, sum->stack);
    Severity severity =
        grade(sum->total, explainer->duration, (Threshold){200 * MILLISECOND, sum->total >= 5 * SECOND ? 0 : 2},
              (Threshold){is_semaphore ? UINT64_MAX : SECOND, 25});
    const SlowRoute *route = slow_route_with(explainer, ROUTE_POOL, sum->method);
    if ((severity = route ? MIN(severity, route->severity) : severity) == SEVERITY_FINE) {
        return;
    }
    Finding *finding = finding_add(explainer, severity, "Threads wait for %s%s",
                                   is_semaphore ? "a semaphore's permit" : "a connection from a pool",
                                   in_method(explainer, sum->method).text);
    finding_cost_time(explainer, finding, sum->total, "of waiting");
    finding_blame(explainer, finding, sum, series);
    if (route && route->holder.method) {
        finding_add_evidence(finding, "Meanwhile other requests were in %s, which probably held %s.",
                             name_of(explainer, route->holder.method).text,
                             is_semaphore ? "the permits" : "the connections");
    }
    if (sum->callee) {
        finding_add_evidence(finding, "They wait in the call of %s.", name_of(explainer, sum->callee).text);
    }
    slow_routes_report(explainer, finding, ROUTE_POOL, sum->method);
    finding->advice = "Give each one back sooner, and hold none while waiting for something else. If all "
                      "are in real use, make the pool larger.";
}

static const MethodSum *sum_of_method(const Ranking *ranking, uint32_t method) {
    for (const MethodSum *sum = ranking->top; sum < ranking->top + ranking->count; sum++) {
        if (sum->method == method) {
            return sum;
        }
    }
    return NULL;
}

/* Our agent records the waits for a semaphore, and not those for a queue. So each method is judged by its
 * recorded waits, unless the noisier wall-clock samples have clearly more. */
void judge_connection_pools(Explainer *explainer) {
    const Series *wall = series_of(explainer, KIND_WALL), *waits = series_of(explainer, KIND_LOCK);
    Ranking sampled = rank_methods(explainer, (RankingQuery){wall, .test = waits_for_pool});
    Ranking exact = rank_methods(explainer, (RankingQuery){waits, .test = waits_for_pool});
    for (size_t i = 0; i < MOST_POOLS; i++) {
        const MethodSum *samples = sum_of_method(&sampled, exact.top[i].method);
        const MethodSum *recorded = sum_of_method(&exact, sampled.top[i].method);
        if (i < exact.count && (!samples || exact.top[i].total >= samples->total / 2)) {
            judge_pool(explainer, exact.top + i, waits);
        }
        if (i < sampled.count && (!recorded || recorded->total < sampled.top[i].total / 2)) {
            judge_pool(explainer, sampled.top + i, wall);
        }
    }
    if (!explainer->has_spoken && !wall) {
        cannot_judge_waits(explainer);
    }
}

/* The threads whose names differ only in their digits. */
typedef struct {
    uint32_t name, threads;
    uint64_t busy, idle, blocked;
    uint32_t stack; /* the heaviest of those that block */
    uint64_t heaviest;
} ThreadPool;

static ThreadPool *pool_of(const Profile *profile, uint32_t thread, Interner *patterns, Buffer *pools) {
    uint32_t name = profile_thread(profile, thread).name;
    Name pattern = name_of_text(profile_string(profile, name));
    size_t size = strlen(pattern.text);
    while (size && pattern.text[size - 1] >= '0' && pattern.text[size - 1] <= '9') {
        size--;
    }
    uint32_t number = interner_add(patterns, pattern.text, size);
    if (number > BUFFER_COUNT(pools, ThreadPool)) {
        buffer_append(pools, &(ThreadPool){.name = name}, sizeof(ThreadPool));
    }
    pools->failed |= !number;
    return pools->failed ? NULL : BUFFER_ITEMS(pools, ThreadPool) + number - 1;
}

static void add_bucket(Explainer *explainer, ThreadPool *pool, uint32_t stack, uint64_t time) {
    if (idleness_known(explainer->profile, stack) != IDLE_NOT || has_callee(explainer, stack, queues)) {
        pool->idle += time;
        return;
    }
    pool->busy += time;
    if (is_parked(explainer, stack) || activity_if_waiting(explainer, stack) == ACTIVITY_SOCKET) {
        pool->blocked += time;
        pool->stack = time > pool->heaviest ? stack : pool->stack;
        pool->heaviest = MAX(pool->heaviest, time);
    }
}

static void report_pool(Explainer *explainer, const ThreadPool *pool, const Series *wall) {
    MethodSum sum = {method_behind_sleep(explainer, pool->stack), .stack = pool->stack};
    bool is_stuck = has_callee(explainer, pool->stack, futures) &&
                    activity_if_waiting(explainer, pool->stack) == ACTIVITY_WAITING &&
                    pool->blocked >= pool->busy / 50 * 49 && explainer->result->cpu &&
                    explainer->java_cpu < explainer->duration / 20;
    Finding *finding = finding_add(explainer, is_stuck ? SEVERITY_PROBLEM : SEVERITY_HINT,
                                   "All %u threads of a pool are taken, and mostly wait%s",
                                   (unsigned)pool->threads, in_method(explainer, sum.method).text);
    finding_cost_time(explainer, finding, pool->blocked, "of waiting");
    finding_blame(explainer, finding, &sum, wall);
    finding_add_evidence(finding, "%s and the others of its pool were free for %s of the time.",
                         name_of(explainer, pool->name).text,
                         share_text(pool->idle, pool->idle + pool->busy).text);
    finding->advice =
        is_stuck ? "They wait for other tasks, and next to nothing runs. If those tasks are queued in the same "
                   "pool, they never will: give them a pool of their own."
                 : "If tasks queue up behind these, give the pool more threads, use virtual threads, or "
                   "move the waiting to a pool of its own.";
}

void judge_thread_pools(Explainer *explainer) {
    const Series *wall = series_of(explainer, KIND_WALL);
    Interner patterns = {0};
    Buffer pools = {0};
    Table positions = {0}; /* of each thread's pool, from 1 */
    for (uint32_t number = 1; wall && !pools.failed && number <= interner_count(&wall->buckets); number++) {
        const Bucket *bucket = INTERNED(&wall->buckets, Bucket, number);
        ProfileThread thread = profile_thread(explainer->profile, bucket->thread);
        if (!thread.name || !has_frame(explainer, bucket->stack, workers)) {
            continue;
        }
        uint64_t key = (uint64_t)thread.name << 32 ^ thread.os_id, position = table_get(&positions, key);
        ThreadPool *pool = position ? BUFFER_ITEMS(&pools, ThreadPool) + position - 1
                                    : pool_of(explainer->profile, bucket->thread, &patterns, &pools);
        if (pool) {
            pool->threads += !position;
            pools.failed |=
                !table_put(&positions, key, (uint64_t)(pool - BUFFER_ITEMS(&pools, ThreadPool)) + 1);
            add_bucket(explainer, pool, bucket->stack, total_of(wall, series_weight(wall, number)));
        }
    }
    for (size_t i = 0, shown = 0; i < BUFFER_COUNT(&pools, ThreadPool) && shown < MOST_POOLS; i++) {
        const ThreadPool *pool = BUFFER_ITEMS(&pools, ThreadPool) + i;
        if (pool->threads >= 2 && pool->idle < pool->busy / 20 && pool->blocked > pool->busy / 2 &&
            reaches(pool->blocked, explainer->duration, (Threshold){SECOND, 100})) {
            report_pool(explainer, pool, wall);
            shown++;
        }
    }
    explainer->result->failed |= pools.failed;
    interner_free(&patterns);
    table_free(&positions);
    buffer_free(&pools);
}
