#include "agent/calls.h"

#include "agent/counting.h"
#include "agent/notices.h"
#include "agent/probe.h"
#include "agent/spans.h"
#include "agent/targets.h"
#include "agent/tracing.h"
#include "agent/unmounting.h"
#include "os/clock.h"

#define TENDING_PERIOD (20 * MILLISECOND)

static uint64_t began, wall_began, tended; /* the first two are 0 while that is off */
static bool awaits_library;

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

static void catch_up(JNIEnv *env, CpuSampler *sampler, const Kinds *kinds) {
    static bool has_unmounting;
    has_unmounting = (tended && has_unmounting) || follows_unmounting(env, kinds);
    tracing_start(env, kinds, has_unmounting);
    awaits_library = *kinds->counted && !kinds->counts_method && counting_start(sampler, kinds);
    tended = clock_now();
}

void calls_start(JNIEnv *env, CpuSampler *sampler, const Kinds *kinds) {
    began = began ? began : clock_now();
    wall_began = wall_began || !kinds->wall ? wall_began : clock_now();
    probe_start(began, kinds->counts_method ? kinds->every : 0);
    unmounting_start(wall_began, kinds->wall);
    spans_start(env, began);
    catch_up(env, sampler, kinds);
}

void calls_tend(JNIEnv *env, CpuSampler *sampler, const Kinds *kinds) {
    if (env && began) {
        spans_drain(env, true);
        catch_up(env, sampler, kinds);
    }
}

uint64_t calls_due(void) {
    return began && (awaits_library || spans_are_waiting()) ? tended + TENDING_PERIOD : UINT64_MAX;
}

void calls_conclude(JNIEnv *env) {
    if (env && began) {
        spans_drain(env, false);
        targets_review(env, true);
    }
    began = 0;
}

void calls_stop(JNIEnv *env) {
    unmounting_start(0, 0);
    tracing_stop(env);
    probe_stop();
    wall_began = tended = 0;
}
