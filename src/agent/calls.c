#include "agent/calls.h"

#include "agent/counting.h"
#include "agent/notices.h"
#include "agent/probe.h"
#include "agent/spans.h"
#include "agent/targets.h"
#include "agent/tracing.h"
#include "agent/unmounting.h"
#include "os/clock.h"
#include "os/thread.h"

#define TENDING_PERIOD (20 * MILLISECOND)

static _Atomic uint64_t began, wall_began; /* 0 while that is off */
static uint64_t tended;
static bool awaits_library;

static pthread_mutex_t java_lock = PTHREAD_MUTEX_INITIALIZER; /* held while Java code runs */
static atomic_bool wants_spans;

static bool rewrites_methods(const Kinds *kinds) {
    return *kinds->trace || kinds->counts_method;
}

bool calls_prepare(JNIEnv *env, Kinds *kinds, const Kinds *running, Error *error) {
    if (kinds->cpu && *kinds->counted) {
        return fail(error, "CPU samples can't be in one recording with those of '%s'", kinds->counted);
    }
    kinds->every = kinds->counts_method && !kinds->every ? 1 : kinds->every;
    return (!rewrites_methods(kinds) || tracing_prepare(env, error)) &&
           (!*kinds->counted || kinds->counts_method || *running->counted || counting_prepare(kinds, error));
}

/* To rewrite a class can cost a JVM its compiled code, so virtual threads are followed only for requests. */
static bool follows_unmounting(JNIEnv *env, const Kinds *kinds) {
    static bool has_failed;
    Error error;
    bool wanted = vm.virtual.mounted && (kinds->wall || kinds->lock) && (*kinds->trace || spans_are_in_use());
    if (wanted && !has_failed && !tracing_prepare(env, &error)) {
        has_failed = true;
        notice("virtual threads are seen only while they are mounted: %s", error.text);
    }
    return wanted && !has_failed;
}

static void note_work(JNIEnv *env, CpuSampler *sampler, const Kinds *kinds) {
    static bool has_unmounting;
    has_unmounting = (tended && has_unmounting) || follows_unmounting(env, kinds);
    tracing_start(kinds, has_unmounting);
    awaits_library = *kinds->counted && !kinds->counts_method && counting_start(sampler, kinds);
    tended = clock_now();
}

void calls_start(JNIEnv *env, CpuSampler *sampler, const Kinds *kinds) {
    began = began ? began : clock_now();
    wall_began = wall_began || !kinds->wall ? wall_began : clock_now();
    probe_start(began, kinds->counts_method ? kinds->every : 0);
    unmounting_start(wall_began, kinds->wall);
    spans_record_since(began);
    note_work(env, sampler, kinds);
}

void calls_tend(JNIEnv *env, CpuSampler *sampler, const Kinds *kinds) {
    if (env && began) {
        wants_spans = true;
        note_work(env, sampler, kinds);
    }
}

uint64_t calls_due(void) {
    return began && (awaits_library || spans_are_waiting()) ? tended + TENDING_PERIOD : UINT64_MAX;
}

void calls_stop(void) {
    began = wall_began = tended = 0;
    spans_record_since(0);
    unmounting_start(0, 0);
    tracing_stop();
    probe_stop();
}

static bool is_behind(void) {
    return tracing_is_behind() || spans_are_behind();
}

/* Whoever gives up waiting has noted its work first, so the holder finds it when it looks again. */
static void run_java(JNIEnv *env, bool takes_spans, bool reviews) {
    while (env && (takes_spans || reviews || is_behind()) && mutex_lock_by(&java_lock, clock_now() + SECOND)) {
        spans_drain(env);
        tracing_catch_up(env);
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
