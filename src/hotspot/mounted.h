/* Which virtual thread a carrier is running, from the JVM's own memory. The heap is read with guarded loads. An
 * object that a collector is moving has the same id and name in both places. */
#pragma once

#include "hotspot/layout.h"

typedef struct {
    uint64_t id;   /* 0 for none */
    char name[40]; /* in Latin-1; empty if it has none, or none that can be read */
} VirtualThread;

/* Offsets within objects. */
typedef struct {
    size_t id, name;     /* of a Thread */
    size_t bytes, coder; /* of a String */
    size_t elements;     /* of a byte array */
} HeapFields;

/* Tries the fields on the calling platform thread, whose id and name are known, and uses only what works. With
 * ZGC's coloured references, that can be neither. */
void mounted_init(HeapFields fields, uint64_t own_id, const char *own_name);

/* Safe in a signal handler. While a thread mounts, the answer can be the carrier itself. */
void mounted_read(Address java_thread, VirtualThread *mounted);
