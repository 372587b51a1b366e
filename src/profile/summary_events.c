/* Reads what a recording says about itself: its ledger, its JVM, and what the JDK's recorder lost. */
#include "profile/loader.h"

static SampleLedger sample_ledger_in(const Row *event) {
    SampleLedger ledger = {.cpu = row_named(event, "cpuTime"), .recorded = row_named(event, "recorded")};
    for (Loss reason = 0; reason < LOSS_COUNT; reason++) {
        ledger.lost[reason] = row_named(event, loss_names[reason].field);
    }
    return ledger;
}

static bool is_in_window(const Loader *loader, uint64_t start, const Row *event) {
    uint64_t end = start + (uint64_t)chunk_span(event->chunk, (int64_t)row_named(event, "duration"));
    return end >= loader->profile->window.range.start && start <= loader->profile->window.range.end;
}

void take_ledger(Loader *loader, const Binding *binding, const Row *event) {
    Summary *summary = &loader->profile->summary;
    SampleLedger ledger = sample_ledger_in(event);
    uint64_t start = time_of(binding, event);
    if (is_in_window(loader, start, event)) {
        cpu_ledger_add(&summary->cpu_ledger, &ledger, row_named(event, "interval"));
        summary->interval = MAX(summary->interval, row_named(event, "interval"));
        summary->new_threads += row_named(event, "newThreads");
    }
}

void take_kind_ledger(Loader *loader, const Binding *binding, const Row *event) {
    uint64_t start = time_of(binding, event);
    SampleLedger ledger = sample_ledger_in(event);
    KindLedgers line = {0};
    Buffer kind = {0};
    row_text(event, row_find(event, "kind"), &kind);
    FOR_EACH_KIND(id) {
        if (text_is(buffer_text(&kind), kind_table[id].name) && is_in_window(loader, start, event)) {
            line.of[id] = (KindLedger){true, row_named(event, "offered"), row_named(event, "thinned"),
                                       .recorded = ledger.recorded};
            memcpy(line.of[id].lost, ledger.lost, sizeof ledger.lost);
        }
    }
    kind_ledgers_add(&loader->profile->summary.kind_ledgers, &line);
    buffer_free(&kind);
}

void take_thread_ledger(Loader *loader, const Binding *binding, const Row *event) {
    CpuLedger *sum =
        profile_thread_ledger(loader->profile, constants_thread(&loader->constants, event, binding->thread));
    SampleLedger ledger = sample_ledger_in(event);
    if (sum) {
        cpu_ledger_add(sum, &ledger, settings_interval(&loader->settings, loader->execution_samples));
    }
}

/* The JDK has the application's arguments after it, and a module or a jar's folder before it. */
static void take_main_class(Summary *summary, const Row *event) {
    Buffer arguments = {0};
    row_text(event, row_find(event, "javaArguments"), &arguments);
    Text name = buffer_text(&arguments);
    const char *space = memchr(name.data, ' ', name.size);
    name.size = space ? (size_t)(space - name.data) : name.size;
    const char *slash = memrchr(name.data, '/', name.size);
    name = text_after(name, slash ? (size_t)(slash + 1 - name.data) : 0);
    if (name.size) {
        interner_add_text(&summary->main_classes, name);
    }
    buffer_free(&arguments);
}

void take_jvm(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    Buffer name = {0}, version = {0};
    take_main_class(&loader->profile->summary, event);
    row_text(event, row_find(event, "jvmName"), &name);
    row_text(event, row_find(event, "jvmVersion"), &version);
    if (name.size && version.size >= name.size && memcmp(version.data, name.data, name.size) == 0) {
        buffer_clear(&name); /* the JDK's version repeats it */
    }
    bool lacks_name = name.size; /* then it is put in the JDK's form, so that one JVM is listed once */
    buffer_append_text(&name, text_of(lacks_name ? " (" : ""));
    const char *build_notes = version.size ? memmem(version.data, version.size, " for ", 5) : NULL;
    buffer_append(&name, version.data,
                  build_notes ? (size_t)(build_notes - (char *)version.data) : version.size);
    buffer_append_text(&name, text_of(lacks_name ? ")" : ""));
    interner_add_text(&loader->profile->summary.jvms, buffer_text(&name));
    buffer_free(&name);
    buffer_free(&version);
}

void take_lost_samples(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    loader->profile->summary.samples_dropped += (uint32_t)row_named(event, "lostSamples");
}

void take_data_loss(Loader *loader, const Binding *binding, const Row *event) {
    (void)binding;
    loader->profile->summary.bytes_dropped += row_named(event, "amount");
}
