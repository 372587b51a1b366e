/* Searches the Java heap for paths from the GC roots to the tracked objects, while the JVM is paused.
 *
 * It goes breadth first, so paths are short, and takes long arrays a slice at a time, so one huge collection
 * can't use up the time. When the queue is nearly full it goes depth first instead. Objects that are reached by
 * the same fields and classes share one PathNode, so memory grows only by a bit for each 16 bytes of the heap.
 *
 * It reads the heap by guarded loads. JVMTI's own walk would need a tag for each object, and before JDK 19
 * visits the whole heap once more even if it is cut short. */
#pragma once

#include "agent/sources/live/class_table.h"
#include "agent/sources/live/live_table.h"
#include "base/table.h"

typedef enum {
    STEP_NONE,
    STEP_FROM_CLASS, /* a root: a permanent class. The index is that of the class */
    STEP_FROM_ROOT,  /* a root: the index is that of a SearchRoot */
    STEP_FIELD,      /* these three have the index of a field */
    STEP_STATIC_FIELD,
    STEP_THREAD_LOCAL, /* to the entry for the ThreadLocal that this static field holds */
    STEP_ELEMENT,
    STEP_CLASS_OF, /* from an object to its class */
    STEP_SLICE,    /* in the queue: the rest of an array, from the slice with this index */
} StepKind;

typedef struct {
    uint32_t kind : 4, index : 28;
} PathStep;

/* A path is the number of its last node, or has PATH_IS_CUT too if there was no room for the rest. */
typedef struct {
    uint32_t parent; /* 0 for a root */
    PathStep step;
    uint32_t class; /* of the object that the step leads to */
} PathNode;

#define PATH_IS_CUT UINT32_C(0x80000000)

typedef struct {
    jobject handle;   /* a global reference */
    bool is_thread;   /* else a local variable or a JNI reference, which is followed later */
    jmethodID method; /* of a local variable */
} SearchRoot;

typedef struct {
    Address object;
    uint32_t path; /* to its holder */
    PathStep step;
} QueuedObject;

typedef struct {
    uint64_t serial;
    uint32_t path; /* 0 if none was found */
} FoundObject;

typedef struct {
    /* The caller's. */
    ClassTable *classes;
    const LiveTable *tracked;
    const Buffer *roots;
    uint64_t deadline;

    /* The results. */
    FoundObject *found; /* for each entry of `tracked` */
    PathNode *nodes;
    uint64_t objects_visited;
    bool is_finished, has_unknown_layout;

    /* All of these lie in one mapping, so nothing is allocated in the pause. */
    void *memory;
    size_t memory_size;
    Table class_numbers, targets, node_numbers, thread_locals;
    QueuedObject *queue;
    uint64_t *marks;
    size_t mark_count, head, tail, targets_left;
    uint32_t node_count;
    bool has_dropped;
} PathSearch;

/* Call with the caller's fields set, and the rest zero. False if memory ran out. */
bool path_search_init(PathSearch *search, uint64_t largest_heap);

/* Call while the JVM is paused. */
void path_search_run(PathSearch *search);

void path_search_free(PathSearch *search);
