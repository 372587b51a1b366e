/* Gives threads their keys in the chunk's constant pool. For the writer thread only. */
#pragma once

#include "agent/buffer/thread_table.h"
#include "agent/hotspot/mounted.h"

typedef struct {
    ThreadTable *threads;
    Pools *pools;
} ThreadKeys;

/* A thread's slot, even if it has just ended; else OTHER_THREADS. */
uint32_t thread_keys_find_slot(ThreadKeys keys, pid_t tid);

/* The key for the name that the slot has now. */
uint64_t thread_key_of_slot(ThreadKeys keys, uint32_t number);

/* Whether a sample's thread is a virtual one, or has been renamed since its slot was named. */
bool thread_keys_name_differs(ThreadKeys keys, uint32_t number, const MountedThread *mounted);

/* These two use the name that the thread had when it was sampled. The second is for a thread without a slot. */
uint64_t thread_key_at_sample(ThreadKeys keys, uint32_t slot, const MountedThread *mounted);
uint64_t thread_key_without_slot(ThreadKeys keys, pid_t tid, const MountedThread *mounted, const char *os_name);
