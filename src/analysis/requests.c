#include "analysis/requests.h"

#include "base/min_max.h"

static int by_total(const void *left, const void *right, void *unused) {
    (void)unused;
    const RequestGroup *a = left, *b = right;
    return (a->total < b->total) - (a->total > b->total);
}

size_t request_groups_find(const Profile *profile, uint64_t most, Buffer *groups) {
    const Request *all = BUFFER_ITEMS(&profile->requests.all, Request);
    for (size_t i = 0, count = BUFFER_COUNT(&profile->requests.all, Request); i < count;) {
        RequestGroup group = {all + i, 0, 0};
        for (; i < count && all[i].name == group.requests->name && all[i].is_call == group.requests->is_call;
             i++) {
            group.count++;
            group.total += (double)request_length(all + i);
        }
        buffer_append(groups, &group, sizeof group);
    }
    buffer_sort(groups, sizeof(RequestGroup), by_total, NULL);
    return MIN(BUFFER_COUNT(groups, RequestGroup), most ? most : SIZE_MAX);
}

uint64_t request_group_percentile(const RequestGroup *group, size_t percent) {
    return request_length(&group->requests[(group->count * percent + 99) / 100 - 1]);
}

static double mean_length(RequestSlice requests) {
    double sum = 0;
    for (size_t i = 0; i < requests.count; i++) {
        sum += (double)request_length(&requests.first[i]);
    }
    return sum / (double)MAX(requests.count, 1);
}

RequestSplit request_group_split(const RequestGroup *group) {
    size_t slow = MAX(group->count / 100, 1);
    RequestSplit split = {{group->requests + group->count - slow, slow},
                          .typical = {group->requests, group->count * 9 / 10}};
    split.slow_mean = mean_length(split.slow);
    split.typical_mean = mean_length(split.typical);
    split.is_uniform = split.slow_mean < 1.3 * split.typical_mean;
    split.explained = split.is_uniform ? (RequestSlice){group->requests, group->count} : split.slow;
    split.baseline = split.is_uniform ? (RequestSlice){NULL, 0} : split.typical;
    return split;
}

bool request_group_next_bin(const RequestGroup *group, size_t *done, HistogramBin *bin) {
    if (*done == group->count) {
        return false;
    }
    do {
        uint64_t digit = bin->below;
        while (digit >= 10) {
            digit /= 10;
        }
        bin->below = !digit ? 1 : digit == 2 ? bin->below / 2 * 5 : bin->below * 2;
    } while (!*done && bin->below <= request_length(group->requests));
    for (bin->count = 0; *done < group->count && request_length(&group->requests[*done]) < bin->below;
         ++*done) {
        bin->count++;
    }
    return true;
}
