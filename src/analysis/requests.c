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

size_t request_group_count_slowest(const RequestGroup *group) {
    return MAX(group->count / 100, 1);
}

RequestComparison request_group_compare(const Profile *profile, const RequestGroup *group) {
    size_t slow = request_group_count_slowest(group);
    return excess_compare(profile, group->requests + group->count - slow, slow, group->requests,
                          group->count * 9 / 10);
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
