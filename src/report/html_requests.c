/* Writes the routes into the page: what `slow` says of each, its latency over time, and some examples of its
 * requests, each with a timeline. viewer/request_data.js describes the lists. */
#include "analysis/requests.h"
#include "base/min_max.h"
#include "report/html_page.h"

enum { MOST_ROUTES = 50, MOST_SLOWEST = 10, MOST_LATENCY_BINS = 400 };

enum { LENGTH_BITS = 48 };

/* In milliseconds: 1, 2 or 5 times a power of ten. */
static uint64_t latency_bin_length(const Page *page) {
    uint64_t least = (page->range.end - page->range.start) / MILLISECOND / MOST_LATENCY_BINS, decade = 100;
    while (decade * 5 < least) {
        decade *= 10;
    }
    return decade * (decade >= least ? 1 : decade * 2 >= least ? 2 : 5);
}

/* A request's bin above its length in microseconds, so that one sort orders both. */
static void add_latencies(const Page *page, const RequestGroup *group, Buffer *latencies) {
    uint64_t bin_length = latency_bin_length(page) * MILLISECOND;
    for (const Request *request = group->requests; request < group->requests + group->count; request++) {
        uint64_t start = MIN(MAX(request->first.range.start, page->range.start), page->range.end);
        uint64_t latency = (start - page->range.start) / bin_length << LENGTH_BITS |
                           MIN(request_length(request) / MICROSECOND, (UINT64_C(1) << LENGTH_BITS) - 1);
        buffer_append(latencies, &latency, sizeof latency);
    }
}

static int by_value(const void *left, const void *right, void *unused) {
    (void)unused;
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Frees them. */
static void write_latencies(Page *page, Buffer *latencies) {
    static const size_t percents[] = {50, 99, 100};
    buffer_sort(latencies, sizeof(uint64_t), by_value, NULL);
    const uint64_t *all = BUFFER_ITEMS(latencies, uint64_t);
    page_begin_list(page, "latencies");
    for (size_t first = 0, end = 0; first < BUFFER_COUNT(latencies, uint64_t); first = end) {
        uint64_t bin = all[first] >> LENGTH_BITS;
        while (end < BUFFER_COUNT(latencies, uint64_t) && all[end] >> LENGTH_BITS == bin) {
            end++;
        }
        page_pack(page, bin);
        page_pack(page, end - first);
        for (size_t i = 0; i < COUNT_OF(percents); i++) {
            page_pack(page, all[first + ((end - first) * percents[i] + 99) / 100 - 1] - (bin << LENGTH_BITS));
        }
    }
    page_end_list(page);
    page->out->text.failed |= latencies->failed;
    buffer_free(latencies);
}

/* A visit has only its thread's identity. */
static Table threads_by_identity(Page *page) {
    Table numbers = {0};
    for (uint32_t number = 1; number <= interner_count(&page->profile->threads); number++) {
        page->out->text.failed |= !table_put(&numbers, profile_thread(page->profile, number).identity, number);
    }
    return numbers;
}

/* Writes the slowest requests and the median one, slowest first, and indexes all. */
static void write_examples(Page *page, const RequestGroup *group, RequestTag *last, const Table *threads) {
    json_begin_array(page->json, "examples");
    for (size_t rank = group->count; rank-- > 0;) {
        const Request *request = &group->requests[rank];
        bool is_median = rank == (group->count - 1) / 2,
             is_example = is_median || rank + MOST_SLOWEST >= group->count;
        last->example += is_example;
        request_index_add(&page->requests, &page->profile->requests, request,
                          (RequestTag){last->route, is_example ? last->example : 0});
        if (is_example) {
            json_begin_object(page->json, NULL);
            json_bool(page->json, "typical", is_median && group->count > 2);
            slow_write_request_json(page->profile, request, page->json);
            page_write_timeline(page, request, threads);
            json_end_object(page->json);
        }
    }
    json_end_array(page->json);
}

/* Traced calls count only if there are no spans, as they are parts of requests. */
static void write_all_latencies(Page *page, const RequestGroup *groups, size_t count) {
    Buffer latencies = {0};
    for (int of_calls = 0; of_calls <= 1 && !latencies.size; of_calls++) {
        for (size_t i = 0; i < count; i++) {
            if (groups[i].requests->is_call == of_calls) {
                add_latencies(page, &groups[i], &latencies);
            }
        }
    }
    json_uint(page->json, "latencyBin", latency_bin_length(page));
    write_latencies(page, &latencies);
}

void page_write_requests(Page *page) {
    const Profile *profile = page->profile;
    Buffer groups = {0};
    size_t shown = profile->detail.requests >= REQUESTS_EXPLAINED_IF_ANY
                       ? request_groups_find(profile, MOST_ROUTES, &groups)
                       : 0;
    Table threads = shown ? threads_by_identity(page) : (Table){0};
    RequestTag last = {0, 0};
    json_uint(page->json, "routeCount", BUFFER_COUNT(&groups, RequestGroup));
    write_all_latencies(page, BUFFER_ITEMS(&groups, RequestGroup), BUFFER_COUNT(&groups, RequestGroup));
    json_begin_array(page->json, "requests");
    while (last.route < shown) {
        const RequestGroup *group = BUFFER_ITEMS(&groups, RequestGroup) + last.route++;
        Buffer latencies = {0};
        json_newline(page->json, 0);
        json_begin_object(page->json, NULL);
        slow_write_group_json(profile, group, page->json);
        json_double(page->json, "total_ns", group->total, 6);
        add_latencies(page, group, &latencies);
        write_latencies(page, &latencies);
        write_examples(page, group, &last, &threads);
        json_end_object(page->json);
    }
    json_end_array(page->json);
    request_index_finish(&page->requests);
    page->out->text.failed |= groups.failed;
    buffer_free(&groups);
    table_free(&threads);
}
