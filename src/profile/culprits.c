#include "profile/culprits.h"

#include "profile/ownership.h"

/* A safepoint does not wait for a thread with no Java frames, nor for one in a native method, unless that has
 * called into the JVM. */
static bool holds_up_safepoints(const Profile *profile, uint32_t number) {
    Numbers stack = numbers_in(&profile->stacks, number);
    bool is_in_jvm = false, is_in_other_library = false;
    for (size_t i = 0; i < stack.count; i++) {
        const Site *site = profile_site(profile, stack.items[i]);
        Text name = profile_string(profile, site->name), library = profile_string(profile, site->library);
        if (text_starts_with(name, "SafepointSynchronize::") ||
            text_starts_with(name, "SafepointMechanism::")) {
            return false; /* it has arrived */
        }
        if (text_starts_with(name, "VMThread::execute")) {
            return false; /* it has asked for the safepoint */
        }
        if (site_is_java(site) || (site->type == FRAME_TYPE_NATIVE && !library.size)) {
            return is_in_jvm || (site_is_java(site) && !is_in_other_library);
        }
        is_in_jvm |= text_is(library, "libjvm.so");
        is_in_other_library |= site->type != FRAME_TYPE_KERNEL && memmem(library.data, library.size, ".so", 3);
    }
    return false;
}

static bool asks_for_operation(const Profile *profile, uint32_t number) {
    Numbers stack = numbers_in(&profile->stacks, number);
    for (size_t i = 0; i < stack.count; i++) {
        const Site *site = profile_site(profile, stack.items[i]);
        if (site_is_java(site)) {
            return site_begins_with(profile, site, "java.lang.Runtime.gc") ||
                   site_begins_with(profile, site, "java.lang.System.gc");
        }
        if (text_starts_with(profile_string(profile, site->name), "VMThread::execute")) {
            return true;
        }
    }
    return false;
}

static void add_late_sample(Profile *profile, const TimedSample *sample) {
    Series *series = profile_add_series(profile, (SeriesKey){KIND_TTSP, 0});
    if (series && window_contains(&profile->window, sample->range.end, sample->thread)) {
        series->events++;
        series->lacks_total |= !sample->each;
        profile_add_sample(profile, series, (Bucket){sample->stack, sample->thread_number, 0},
                           sample->range.end, (Weight){sample->count, sample->count * sample->each});
    }
}

/* A CPU sample that stands for several is repeated, exactly an interval earlier each time. */
static uint64_t time_when_taken(const TimedSample *sample, const TimedSample *end) {
    enum { MOST_REPEATS = 1000 };
    for (int i = 0; i < MOST_REPEATS && sample + 1 < end && sample[1].thread == sample->thread &&
                    sample[1].stack == sample->stack && sample[1].range.end == sample->range.end + sample->each;
         i++) {
        sample++;
    }
    return sample->range.end;
}

void culprits_find(Profile *profile) {
    const Buffer *samples = &profile->requests.timed_samples;
    for (size_t i = 0; profile->pauses.all.size && i < BUFFER_COUNT(samples, TimedSample); i++) {
        const TimedSample *sample = BUFFER_ITEMS(samples, TimedSample) + i;
        PauseRange pauses = pauses_within(&profile->pauses, sample->process, sample->range);
        if (pauses.next == pauses.end) {
            continue;
        }
        if (sample->source == SOURCE_CPU) {
            const TimedSample *end = BUFFER_ITEMS(samples, TimedSample) + BUFFER_COUNT(samples, TimedSample);
            if (time_when_taken(sample, end) <= pauses.next->reached &&
                holds_up_safepoints(profile, sample->stack)) {
                add_late_sample(profile, sample);
                if (sample->range.end >= pauses.next->late_at) { /* the last to arrive */
                    pauses.next->late_at = sample->range.end;
                    pauses.next->late_stack = sample->stack;
                }
            }
        } else if (asks_for_operation(profile, sample->stack)) {
            for (; pauses.next != pauses.end; pauses.next++) {
                pauses.next->caller_stack = sample->stack;
            }
        }
    }
}
