/* What heap_leaks.c and native_leaks.c share. */
#pragma once

#include "analysis/leaks.h"
#include "explain/rule.h"

#define LARGE_LEAK (8 * MEGABYTE)

enum { MOST_LEAKS = 3 };

/* The sites of one method that keep growing, added up, as its objects often hold each other. */
typedef struct {
    uint32_t method;
    uint64_t gain, period, bytes;
    Severity severity;
    bool is_levelling; /* its fastest site has nearly stopped growing */
} Leak;

typedef struct {
    Leak all[MOST_LEAKS];
    size_t count;
    size_t snapshots;
    bool has_enough_objects;
} LeakList;

/* From snapshot to snapshot. The series can be NULL. */
LeakList leak_list_find(Explainer *explainer, const Series *series);

/* A program that builds something up grows too, but in many places. And one call of a library can stand for
 * all that the library builds. So this asks whether one allocating method has a quarter of all that is held. */
bool is_from_one_place(Explainer *explainer, const Series *series, uint32_t method);

/* `what` is as in "The heap". The title claims growth only if that is sure. */
Finding *leak_report(Explainer *explainer, const Series *series, Leak leak, const char *what, bool is_sure);

void finding_cost_growth(Explainer *explainer, Finding *finding, uint64_t gain, uint64_t period);
