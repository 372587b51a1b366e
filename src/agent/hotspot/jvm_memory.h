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
    Address words[2];                   /* the variables that count classes and other metadata; 0 if unknown */
    const volatile void *at_collection; /* a performance counter, which only collections update */
} MetaspaceCounters;

/* Reads the JVM's symbols. */
MetaspaceCounters jvm_memory_find_metaspace(Libraries *libraries);

/* The bytes that are in use. */
uint64_t jvm_memory_metaspace(const MetaspaceCounters *counters);
