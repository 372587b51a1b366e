/* How fast the program allocates, what fills its heap, and whether the machine has memory to spare. */
#include "explain/rule.h"
#include "profile/java_names.h"

enum { MOST_SITES = 2, ENOUGH_SAMPLES = 20, LARGEST_CLASSES = 3 };

static bool is_reported_in(const Explainer *explainer, const Series *series, uint32_t method) {
    Name name = name_of(explainer, method);
    bool found = false;
    FOR_EACH_FINDING(finding, explainer) {
        found |= (finding->view.series == series || finding->explains_allocation) &&
                 strcmp(finding->method.text, name.text) == 0;
    }
    return found;
}

/* What it costs in time is the collections' finding. */
void judge_allocation(Explainer *explainer) {
    const Series *series = series_of(explainer, KIND_ALLOC);
    if (!series && !explainer->profile->summary.kind_ledgers.of[KIND_ALLOC].is_enabled) {
        cannot_judge(explainer, "It has no samples of allocation. Record with --alloc.");
    }
    Ranking ranking = rank_methods(explainer, (RankingQuery){series, .test = has_java});
    for (const MethodSum *sum = ranking.top; sum < ranking.top + MIN(ranking.count, MOST_SITES); sum++) {
        if (sum->samples < ENOUGH_SAMPLES || per_second(explainer, sum->total) < 50 * MEGABYTE ||
            !reaches(sum->total, ranking.total, (Threshold){128 * MEGABYTE, 20})) {
            continue;
        }
        explainer->has_spoken = true;
        if (is_reported_in(explainer, series, sum->method)) {
            continue;
        }
        Ranking classes =
            rank_methods(explainer, (RankingQuery){series, is_blamed, &sum->method, .by_label = true});
        Finding *finding = finding_add(explainer, SEVERITY_HINT, "%s allocates %s a second",
                                       short_name_of(explainer, sum->method).text,
                                       size_text(per_second(explainer, sum->total)).text);
        finding_cost_bytes(finding, sum->total, 0, "allocated");
        finding_blame(explainer, finding, sum, series);
        finding_add_evidence(finding, "That is %s of all allocation, and %s of it is %s.",
                             share_text(sum->total, ranking.total).text,
                             share_text(classes.top->total, sum->total).text,
                             name_of(explainer, classes.top->label).text);
        if (sum->callee) {
            finding_add_evidence(finding, "Much of it is in the call of %s.",
                                 name_of(explainer, sum->callee).text);
        }
        finding->view.chart = "heap";
        finding->advice = "Garbage costs collections and cache misses. Reuse buffers, give collections their "
                          "size at the start, and don't copy what you only read.";
    }
}

typedef struct {
    uint64_t bytes;
    uint32_t name;
} ClassSize;

static int largest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    const ClassSize *a = left, *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

/* Format 0.9 has a type of its own for classes, so its names come as the JVM spells them. */
static void describe_class(Explainer *explainer, ClassSize size, Finding *finding) {
    Buffer name = {0};
    java_append_class(explainer->profile, profile_string(explainer->profile, size.name), &name);
    finding_add_evidence(finding, "%s has %s.", name_of_text(buffer_text(&name)).text,
                         size_text(size.bytes).text);
    buffer_free(&name);
}

/* The JDK counts objects by class only if it is asked to, and leaves out classes below 0.5% of the heap. */
void judge_heap_contents(Explainer *explainer) {
    Events counts = events_of(explainer, "jdk.ObjectCount");
    Buffer classes = {0};
    uint64_t all = 0, largest = 0;
    for (size_t i = 0; i < counts.count; i++) {
        if (events_number(counts, i, "gcId") == events_number(counts, counts.count - 1, "gcId")) {
            uint32_t name = events_string(counts, i, "objectClass"); /* format 0.9 calls it "class" */
            ClassSize size = {whole_number(events_number(counts, i, "totalSize")),
                              name ? name : events_string(counts, i, "class")};
            buffer_append(&classes, &size, sizeof size);
            all += size.bytes;
        }
    }
    buffer_sort(&classes, sizeof(ClassSize), largest_first, NULL);
    const ClassSize *sizes = BUFFER_ITEMS(&classes, ClassSize);
    size_t count = MIN(BUFFER_COUNT(&classes, ClassSize), LARGEST_CLASSES);
    for (size_t i = 0; i < count; i++) {
        largest += sizes[i].bytes;
    }
    if (count && reaches(largest, all, (Threshold){MEGABYTE, 40})) {
        Finding *finding = finding_add(explainer, SEVERITY_HINT, "A few classes fill most of the heap");
        finding_cost_bytes(finding, largest, 0, "alive");
        for (size_t i = 0; i < count; i++) {
            describe_class(explainer, sizes[i], finding);
        }
        finding->view.chart = "heap";
        finding->advice = "Arrays and strings lead in most heaps. If this one is too large, record with --live "
                          "--roots to see what holds them.";
    }
    explainer->result->failed |= classes.failed;
    buffer_free(&classes);
}

void judge_machine_memory(Explainer *explainer) {
    Events readings = events_of(explainer, "jdk.PhysicalMemory");
    for (size_t i = 0; i < readings.count && !explainer->has_spoken; i++) {
        uint64_t used = whole_number(events_number(readings, i, "usedSize"));
        uint64_t total = whole_number(events_number(readings, i, "totalSize"));
        if (total && reaches(used, total, (Threshold){1, 95})) {
            Finding *finding = finding_add(explainer, SEVERITY_HINT, "The machine has little free memory");
            finding_cost_bytes(finding, used, 0, "in use");
            finding_add_evidence(finding,
                                 "That is %s of its %s, with the file cache, which the kernel can give back.",
                                 share_text(used, total).text, size_text(total).text);
            finding->view.chart = "resident";
            finding->advice = "See whether `free` shows little as available, or the machine swaps. Then lower "
                              "-Xmx, or add memory.";
        }
    }
}
