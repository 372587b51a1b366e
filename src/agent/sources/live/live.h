/* Tracks sampled objects by weak references, to see which of them survive a collection.
 *
 * The source `alloc` hands over each object that it samples. live.c keeps the references, on the JVM's side.
 * snapshot.c keeps each object's stack on the writer's side, and lists the survivors from time to time. roots.h
 * finds what holds them.
 *
 * The JVM reports its GC pauses, but not every pause collects. An epoch is the time between two pauses. Once an
 * object of an epoch has died, all objects of that epoch have been through a collection. So each epoch gets a
 * sentinel, an object that nothing refers to, to make sure that one dies.
 *
 * When the table fills, a threshold rises. An object that weighs less is kept with a probability of its weight
 * over the threshold, and then weighs as much as the threshold. */
#pragma once

#include "agent/sources/live/snapshot.h"
#include "agent/sources/source.h"

/* Its state is a LiveSnapshot. */
extern const Source live_source;

/* Returns a zeroed handle if the object is not tracked, as when the source is off. */
LiveHandle live_track(JNIEnv *env, jobject object, uint64_t weight);
