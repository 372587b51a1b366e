#include "agent/calls.h"

#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/probes/instrumentation.h"
#include "agent/probes/probe.h"
#include "agent/probes/targets.h"
#include "agent/sources/counted/counted.h"
#include "agent/sources/span/span.h"
#include "agent/sources/waits/adoption.h"
#include "agent/sources/waits/monitor_events.h"
#include "agent/sources/waits/open_waits.h"
#include "agent/sources/waits/unmounting.h"
#include "os/clock.h"
#include "os/thread.h"

#define TENDING_PERIOD (20 * MILLISECOND)

static _Atomic uint64_t began; /* 0 while it is off */
static uint64_t tended;
static bool awaits_library;
static atomic_bool awaits_virtual_threads, has_virtual_threads, follows_unmounting, wants_adoption, has_listed;

static pthread_mutex_t java_lock = PTHREAD_MUTEX_INITIALIZER; /* held while Java code runs */
static atomic_bool wants_spans;

static bool rewrites_methods(const KindSet *kinds) {
    return *kinds->trace || kinds->counts_method;
}

bool calls_prepare(JNIEnv *env, KindSet *kinds, const KindSet *running, Error *error) {
    if (kinds->interval[KIND_CPU] && *kinds->counted) {
        return fail(error, "CPU samples can't be in one recording with those of '%s'", kinds->counted);
    }
    kinds->every = kinds->counts_method && !kinds->every ? 1 : kinds->every;
    return (!rewrites_methods(kinds) || instrumentation_prepare(env, error)) &&
           (!*kinds->counted || kinds->counts_method || *running->counted || counting_prepare(kinds, error));
}

/* To rewrite a class can cost a JVM its compiled code, so that waits until it has virtual threads. */
static void follow_virtual_threads(JNIEnv *env, const KindSet *kinds) {
    static bool has_failed;
    Error error;
    bool wanted = vm.virtual.mounted && (kinds->interval[KIND_WALL] || kinds->interval[KIND_LOCK]) &&
                  !follows_unmounting && !has_failed;
    if (wanted) {
        has_virtual_threads = unmounting_is_possible(env);
    }
    if (wanted && has_virtual_threads) {
        has_failed = !open_waits_prepare(env, &error) || !instrumentation_prepare(env, &error);
        follows_unmounting = !has_failed;
        if (has_failed) {
            notice("virtual threads are seen only while they are mounted: %s", error.text);
        }
    }
    awaits_virtual_threads = wanted && !has_virtual_threads;
}

bool calls_note_new_thread(JNIEnv *env) {
    bool is_first = awaits_virtual_threads && !has_virtual_threads && unmounting_is_possible(env);
    has_virtual_threads |= is_first;
    return is_first;
}

static void note_work(JNIEnv *env, CpuSampler *sampler, const KindSet *kinds) {
    bool followed = follows_unmounting;
    follow_virtual_threads(env, kinds);
    locks_update(follows_unmounting);
    instrumentation_start(kinds, follows_unmounting);
    wants_adoption |= follows_unmounting && !followed;
    awaits_library = *kinds->counted && !kinds->counts_method && counting_start(sampler, kinds);
    tended = clock_now();
}

void calls_start(JNIEnv *env, CpuSampler *sampler, const KindSet *kinds) {
    began = began ? began : clock_now();
    probe_start(began, kinds->counts_method ? kinds->every : 0);
    bool adds_lock = kinds->interval[KIND_LOCK] && !waits_lock_since;
    open_waits_start(kinds->interval[KIND_WALL], kinds->interval[KIND_LOCK]);
    spans_record_since(began);
    note_work(env, sampler, kinds);
    wants_adoption |= adds_lock;
}

void calls_tend(JNIEnv *env, CpuSampler *sampler, const KindSet *kinds) {
    if (env && began) {
        wants_spans = true;
        note_work(env, sampler, kinds);
    }
}

uint64_t calls_due(void) {
    if (began && awaits_virtual_threads && has_virtual_threads) {
        return tended;
    }
    return began && (awaits_library || spans_are_waiting()) ? tended + TENDING_PERIOD
           : began && awaits_virtual_threads                ? tended + SECOND /* they may need no new carrier */
                                                            : UINT64_MAX;
}

void calls_stop(void) {
    began = tended = 0;
    awaits_virtual_threads = follows_unmounting = wants_adoption = has_listed = false;
    spans_record_since(0);
    open_waits_stop(jvm_current_env());
    locks_update(false);
    instrumentation_stop();
    probe_stop();
}

static bool is_behind(void) {
    return wants_adoption || instrumentation_is_behind() || spans_are_behind();
}

/* Whoever gives up waiting has noted its work first, so the holder finds it when it looks again. */
static void run_java(JNIEnv *env, bool takes_spans, bool reviews) {
    while (env && (takes_spans || reviews || is_behind()) && mutex_lock_by(&java_lock, clock_now() + SECOND)) {
        spans_drain(env);
        bool adopts = atomic_exchange(&wants_adoption, false);
        instrumentation_catch_up(env);
        if (adopts) {
            bool lists = follows_unmounting;
            adopt_waits(env, lists, atomic_exchange(&has_listed, lists));
        }
        if (reviews) {
            targets_review(env, true);
        }
        pthread_mutex_unlock(&java_lock);
        takes_spans = reviews = false;
    }
}

void calls_catch_up(JNIEnv *env) {
    run_java(env, atomic_exchange(&wants_spans, false) && spans_are_waiting(), false);
}

void calls_collect(JNIEnv *env, bool stops) {
    run_java(env, began && spans_are_waiting(), began && stops);
}
