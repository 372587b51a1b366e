#include "profile/series.h"

const SeriesFacts series_facts[SERIES_COUNT] = {
    [SERIES_CPU_TIME] = {KIND_CPU, "jdk.CPUTimeSample"},
    [SERIES_EXECUTION] = {KIND_CPU, "jdk.ExecutionSample"},
    [SERIES_DATADOG_CPU] = {KIND_CPU, "datadog.ExecutionSample"},
    [SERIES_COLLAPSED] = {KIND_CPU, "collapsed"},
    [SERIES_WALL] = {KIND_WALL, "profiler.WallClockSample"},
    [SERIES_DATADOG_WALL] = {KIND_WALL, "datadog.MethodSample"},
    [SERIES_TLAB] = {KIND_ALLOC, "jdk.ObjectAllocationInNewTLAB+jdk.ObjectAllocationOutsideTLAB"},
    [SERIES_ALLOCATION_SAMPLE] = {KIND_ALLOC, "jdk.ObjectAllocationSample"},
    [SERIES_DATADOG_ALLOCATION] = {KIND_ALLOC, "datadog.ObjectSample"},
    [SERIES_LIVE] = {KIND_LIVE, "profiler.LiveObject"},
    [SERIES_DATADOG_LIVE] = {KIND_LIVE, "datadog.HeapLiveObject"},
    [SERIES_LOCK] = {KIND_LOCK, "jdk.JavaMonitorEnter+jdk.ThreadPark"},
    [SERIES_HOLDERS] = {KIND_HOLDERS, "the waits and their holders' samples"},
    [SERIES_TRACE] = {KIND_TRACE, "jdk.MethodTrace"},
    [SERIES_COUNTED] = {KIND_COUNTED, "jdk.ExecutionSample"},
    [SERIES_NATIVE] = {KIND_NATIVE, "jdk.NativeMethodSample"}, /* waiting threads too, so it is no CPU time */
};

static const SampleRule rules[] = {
    {"jdk.CPUTimeSample", SERIES_CPU_TIME, .total = "samplingPeriod"},
    {"jdk.ExecutionSample", SERIES_EXECUTION, .count = NULL},
    {"datadog.ExecutionSample", SERIES_DATADOG_CPU, .count = "weight"},
    {"profiler.WallClockSample", SERIES_WALL, .count = "samples"},
    {"datadog.MethodSample", SERIES_DATADOG_WALL, .count = "weight"},
    /* The object that opens a buffer stands for all that will fill it. */
    {"jdk.ObjectAllocationInNewTLAB", SERIES_TLAB, .total = "tlabSize", .leaf = "objectClass|class"},
    {"jdk.ObjectAllocationOutsideTLAB", SERIES_TLAB, .total = "allocationSize", .leaf = "objectClass|class"},
    {"jdk.ObjectAllocationSample", SERIES_ALLOCATION_SAMPLE, .total = "weight", .leaf = "objectClass"},
    {"datadog.ObjectSample", SERIES_DATADOG_ALLOCATION, .total = "size", .factor = "weight",
     .leaf = "objectClass"},
    {"profiler.LiveObject", SERIES_LIVE, .total = "allocationSize", .leaf = "objectClass"},
    {"jplumb.Survivor", SERIES_LIVE, .total = "allocationSize", .leaf = "objectClass"},
    {"datadog.HeapLiveObject", SERIES_DATADOG_LIVE, .total = "size", .factor = "weight", .leaf = "objectClass"},
    {"jdk.JavaMonitorEnter", SERIES_LOCK, .total = "duration", .leaf = "monitorClass|klass"},
    {"jdk.ThreadPark", SERIES_LOCK, .total = "duration", .leaf = "parkedClass|klass"},
    {"jdk.MethodTrace", SERIES_TRACE, .total = "duration"},
    {"jdk.NativeMethodSample", SERIES_NATIVE, .count = NULL},
};

const SampleRule *series_rule_for(Text event) {
    for (const SampleRule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (text_is(event, rule->event)) {
            return rule;
        }
    }
    return NULL;
}
