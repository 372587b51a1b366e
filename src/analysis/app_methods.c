#include "analysis/app_methods.h"

#include "profile/ownership.h"

static int by_thread_and_weight(const void *left, const void *right, void *unused) {
    (void)unused;
    const MethodTotal *a = left, *b = right;
    const uint64_t keys[][2] = {{a->thread, b->thread}, {b->total, a->total}, {a->method, b->method}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i][0] != keys[i][1]) {
            return keys[i][0] < keys[i][1] ? -1 : 1;
        }
    }
    return 0;
}

void app_methods_find(const Profile *profile, const Series *series, bool by_thread, Buffer *totals) {
    Table positions = {0};
    for (uint32_t number = 1; number <= interner_count(&series->buckets) && !totals->failed; number++) {
        const Bucket *bucket = INTERNED(&series->buckets, Bucket, number);
        Blame blame = ownership_blame(profile, bucket->stack);
        uint64_t total = series_weight(series, number).total;
        MethodTotal more = {by_thread ? bucket->thread : 0, blame.method, total, blame.callee, total};
        uint64_t key = (uint64_t)more.thread << 32 | more.method;
        size_t position = table_get(&positions, key);
        if (position && position <= BUFFER_COUNT(totals, MethodTotal)) {
            MethodTotal *sum = BUFFER_ITEMS(totals, MethodTotal) + position - 1;
            more.total += sum->total;
            *sum = total > sum->heaviest ? more : *sum;
            sum->total = more.total;
        } else {
            buffer_append(totals, &more, sizeof more);
            totals->failed = totals->failed || !table_put(&positions, key, BUFFER_COUNT(totals, MethodTotal));
        }
    }
    buffer_sort(totals, sizeof(MethodTotal), by_thread_and_weight, NULL);
    table_free(&positions);
}
