#include "analysis/retainers.h"

#include "base/hash.h"
#include "base/min_max.h"
#include "profile/ownership.h"

enum { MOST_SITES = 8, LEAST_SHARE_IN_PERCENT = 5 };

/* Fills `latest` with the position of each process's search, counted from 1. */
static void sum_searches(const Profile *profile, Table *latest, Retainers *retainers) {
    const RootSearch *searches = BUFFER_ITEMS(&profile->memory.searches, RootSearch);
    size_t count = BUFFER_COUNT(&profile->memory.searches, RootSearch);
    for (size_t i = 0; i < count; i++) {
        uint64_t known = table_get(latest, searches[i].process);
        if (!known || searches[known - 1].time < searches[i].time) {
            retainers->sites.failed |= !table_put(latest, searches[i].process, i + 1);
        }
    }
    retainers->search.is_finished = true;
    for (size_t i = 0; i < count; i++) {
        if (table_get(latest, searches[i].process) == i + 1) {
            retainers->search_count++;
            retainers->search.pause += searches[i].pause;
            retainers->search.budget += searches[i].budget;
            retainers->search.objects += searches[i].objects;
            retainers->search.is_finished &= searches[i].is_finished;
        }
    }
}

static int heaviest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    const RetainedSite *a = left, *b = right;
    uint64_t one = allocation_site_key(a->site), other = allocation_site_key(b->site);
    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1) : (one > other) - (one < other);
}

static void add_up_sites(const Profile *profile, const Series *series, Buffer *sites) {
    Table positions = {0};
    for (uint32_t number = 1; number <= interner_count(&series->buckets) && !sites->failed; number++) {
        AllocationSite site = ownership_site(profile, INTERNED(&series->buckets, Bucket, number)->stack);
        Weight weight = series_weight(series, number);
        uint64_t position = table_get(&positions, allocation_site_key(site));
        if (!position) {
            buffer_append(sites, &(RetainedSite){.site = site}, sizeof(RetainedSite));
            position = BUFFER_COUNT(sites, RetainedSite);
            sites->failed = sites->failed || !table_put(&positions, allocation_site_key(site), position);
        }
        if (sites->data && !sites->failed) {
            BUFFER_ITEMS(sites, RetainedSite)
            [position - 1].weight += series_goes_by_total(series) ? weight.total : weight.count;
        }
    }
    table_free(&positions);
    buffer_sort(sites, sizeof(RetainedSite), heaviest_first, NULL);
}

static bool is_growing(const Leaks *leaks, AllocationSite site) {
    for (size_t i = 0; i < BUFFER_COUNT(&leaks->sites, GrowingSite); i++) {
        if (allocation_site_key(BUFFER_ITEMS(&leaks->sites, GrowingSite)[i].site) ==
            allocation_site_key(site)) {
            return true;
        }
    }
    return false;
}

static void keep_notable_sites(const Series *series, const Leaks *leaks, Buffer *sites) {
    uint64_t whole = series_goes_by_total(series) ? series->sum.total : series->sum.count;
    RetainedSite *all = BUFFER_ITEMS(sites, RetainedSite);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(sites, RetainedSite) && kept < 2 * (size_t)MOST_SITES; i++) {
        all[i].is_growing = is_growing(leaks, all[i].site);
        if (all[i].is_growing || (kept < MOST_SITES && all[i].weight >= whole / 100 * LEAST_SHARE_IN_PERCENT)) {
            all[kept++] = all[i];
        }
    }
    sites->size = kept * sizeof *all;
}

/* `sum` is the path's bytes so far, so a path that has dropped out of the heaviest can come back. */
static void rank_path(RetainedSite *site, RetainingPath sum) {
    size_t at = 0;
    while (at < site->path_count &&
           (site->paths[at].root != sum.root || site->paths[at].references != sum.references)) {
        at++;
    }
    if (at == MOST_PATHS_OF_A_SITE && site->paths[--at].bytes >= sum.bytes) {
        return;
    }
    site->path_count = MAX(site->path_count, at + 1);
    for (; at > 0 && site->paths[at - 1].bytes < sum.bytes; at--) {
        site->paths[at] = site->paths[at - 1];
    }
    site->paths[at] = sum;
}

static void add_paths(const Profile *profile, const Table *latest, Buffer *sites) {
    Table sums = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&profile->memory.paths, RootPath); i++) {
        const RootPath *path = BUFFER_ITEMS(&profile->memory.paths, RootPath) + i;
        uint64_t search = table_get(latest, path->process);
        if (!search || BUFFER_ITEMS(&profile->memory.searches, RootSearch)[search - 1].time != path->time) {
            continue;
        }
        uint64_t site_key = allocation_site_key(ownership_site(profile, path->stack));
        uint64_t key = hash_word(hash_word(0, site_key), (uint64_t)path->root << 32 | path->references);
        for (size_t k = 0; k < BUFFER_COUNT(sites, RetainedSite) && path->bytes; k++) {
            RetainedSite *site = BUFFER_ITEMS(sites, RetainedSite) + k;
            if (allocation_site_key(site->site) == site_key) {
                RetainingPath sum = {path->root, path->references, table_get(&sums, key) + path->bytes};
                site->found_bytes += path->bytes;
                sites->failed |= !table_put(&sums, key, MAX(sum.bytes, 1));
                rank_path(site, sum);
            }
        }
    }
    table_free(&sums);
}

Retainers retainers_find(const Profile *profile, const Series *series, const Leaks *leaks) {
    Retainers retainers = {0};
    Table latest = {0};
    sum_searches(profile, &latest, &retainers);
    if (retainers.search_count) {
        add_up_sites(profile, series, &retainers.sites);
        keep_notable_sites(series, leaks, &retainers.sites);
        add_paths(profile, &latest, &retainers.sites);
    }
    table_free(&latest);
    return retainers;
}
