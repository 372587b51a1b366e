/* The log of VM operations that HotSpot keeps for its crash reports. It is a ring of 10 to 250 lines, with one
 * line before each operation's safepoint and one after it. No structure table describes it, so it is found by
 * libjvm's symbols and recognised by its shape. */
#pragma once

#include "agent/hotspot/layout.h"
#include "agent/native/libraries.h"

typedef struct {
    Address header;   /* of its length, index, count and records; 0 if there is no log */
    size_t stride;    /* between records */
    uint64_t vm_zero; /* the clock_now time from which its timestamps count */
} OperationLog;

typedef struct {
    uint64_t start, end; /* by clock_now; the end is 0 while it is in progress */
    char name[48];
    char cause[48]; /* of a collection, from JDK 21; else empty */
} VmOperation;

/* Reads libjvm's symbols. There is no log if they were stripped, or with -XX:-LogEvents. */
OperationLog operation_log_find(Libraries *libraries);

/* Changes with each line that is added. */
uint64_t operation_log_version(const OperationLog *log);

/* Visits the operations at a safepoint that began after `since`, oldest first. */
void operation_log_read(const OperationLog *log, uint64_t since,
                        void (*visit)(void *state, const VmOperation *operation), void *state);
