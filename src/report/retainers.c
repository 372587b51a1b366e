/* What holds the live objects: the chains from the GC roots. */
#include <inttypes.h>

#include "base/unicode.h"
#include "profile/root_chain.h"
#include "report/report.h"

static void write_link(ChainLink link, Buffer *out) {
    static const char *const openings[LINK_KIND_COUNT] = {
        [LINK_FIELD] = "",
        [LINK_STATIC] = "static ",
        [LINK_THREAD_LOCAL] = "its value for the ThreadLocal ",
        [LINK_ELEMENT] = "an element of ",
        [LINK_CLASS] = "the class of a ",
        [LINK_GAP] = "more references",
        [LINK_COLLECTION] = "the contents of a ",
    };
    buffer_printf(out, "%s", openings[link.kind]);
    unicode_append_printable(out, link.class);
    buffer_printf(out, "%s", !link.field.size ? "" : link.kind == LINK_CLASS ? ", and its loader, a " : ".");
    unicode_append_printable(out, link.field);
}

static void write_search(const RootSearch *search, Buffer *out) {
    if (!search->budget) {
        buffer_printf(out, "The JDK found these paths.\n");
        return;
    }
    buffer_printf(out, "The search paused the JVM for %s of its %s, and visited %" PRIu64 " objects. %s\n",
                  quantity_rounded(QUANTITY_DURATION, search->pause).text,
                  quantity_rounded(QUANTITY_DURATION, search->budget).text, search->objects,
                  search->is_finished ? "It finished."
                                      : "It did not finish, so paths may be missing; give --roots more time.");
}

static void write_site(const Profile *profile, const Series *series, const RetainedSite *site, bool is_finished,
                       Buffer *out) {
    uint64_t whole = series_goes_by_total(series) ? series->sum.total : series->sum.count;
    buffer_printf(out, "%6s %9s  ", quantity_share(site->weight, whole).text,
                  report_amount(series, (Weight){site->weight, site->weight}).text);
    allocation_site_write(profile, site->site, out);
    buffer_printf(out, "%s\n", site->is_growing ? "; it keeps growing" : "");
    for (const RetainingPath *path = site->paths; path < site->paths + site->path_count; path++) {
        Text chain = profile_string(profile, path->references);
        buffer_printf(out, "%18s%6s  ", "", quantity_share(path->bytes, site->found_bytes).text);
        unicode_append_printable(out, profile_string(profile, path->root));
        for (ChainLink link; chain_next(&chain, &link);) {
            buffer_printf(out, "\n%26s-> ", "");
            write_link(link, out);
        }
        buffer_printf(out, "\n");
    }
    if (!site->path_count) {
        buffer_printf(out, "%18sNo path was found%s.\n", "",
                      is_finished
                          ? ": they are garbage, or held only by soft references or a virtual thread's stack"
                          : " in time");
    }
}

void retainers_write(const Profile *profile, const Series *series, const Retainers *retainers, Buffer *out) {
    if (!retainers->search_count) {
        return;
    }
    buffer_printf(out, "\n%16s  What holds these objects, from the GC root on\n", "");
    for (size_t i = 0; i < BUFFER_COUNT(&retainers->sites, RetainedSite); i++) {
        write_site(profile, series, BUFFER_ITEMS(&retainers->sites, RetainedSite) + i,
                   retainers->search.is_finished, out);
    }
    write_search(&retainers->search, out);
}

static void write_path_json(const Profile *profile, const RetainedSite *site, const RetainingPath *path,
                            JsonWriter *json) {
    Text chain = profile_string(profile, path->references);
    Buffer words = {0};
    json_newline(json, 3);
    json_begin_object(json, NULL);
    json_double(json, "share", (double)path->bytes / (double)site->found_bytes, 4);
    json_text(json, "root", profile_string(profile, path->root));
    json_begin_array(json, "references");
    for (ChainLink link; chain_next(&chain, &link);) {
        words.size = 0;
        write_link(link, &words);
        json_begin_object(json, NULL);
        json_string(json, "kind", link_words[link.kind]);
        json_text(json, "class", link.class);
        json_text(json, "field", link.field);
        json_text(json, "text", buffer_text(&words));
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json->out->failed |= words.failed;
    buffer_free(&words);
}

void retainers_write_json(const Profile *profile, const Retainers *retainers, JsonWriter *json) {
    if (!retainers->search_count) {
        return;
    }
    json_begin_object(json, "roots");
    json_bool(json, "finished", retainers->search.is_finished);
    json_uint(json, "pause_ns", retainers->search.pause);
    json_uint(json, "budget_ns", retainers->search.budget);
    json_uint(json, "objects_visited", retainers->search.objects);
    json_begin_array(json, "sites");
    for (size_t i = 0; i < BUFFER_COUNT(&retainers->sites, RetainedSite); i++) {
        const RetainedSite *site = BUFFER_ITEMS(&retainers->sites, RetainedSite) + i;
        json_newline(json, 2);
        json_begin_object(json, NULL);
        allocation_site_write_json(profile, site->site, json);
        json_uint(json, "total", site->weight);
        json_bool(json, "growing", site->is_growing);
        json_begin_array(json, "paths");
        for (size_t k = 0; k < site->path_count; k++) {
            write_path_json(profile, site, &site->paths[k], json);
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}
