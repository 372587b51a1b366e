/* Where the Java heap is, and how large metaspace is. */
#pragma once

#include "agent/hotspot/layout.h"
#include "agent/native/libraries.h"

typedef struct {
    Address start, end;
} AddressRange;

/* What the JVM has reserved for it. Empty if that is unknown. */
AddressRange jvm_memory_heap(void);

typedef struct {
    Address words;                      /* the variable that counts them; 0 if the JVM has no symbols */
    const volatile void *at_collection; /* a performance counter, which only collections update */
} MetaspaceCounters;

/* Reads the JVM's symbols. */
MetaspaceCounters jvm_memory_find_metaspace(Libraries *libraries);

/* The bytes that are committed. */
uint64_t jvm_memory_metaspace(const MetaspaceCounters *counters);
