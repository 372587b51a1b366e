/* Names the roots, classes and fields of the paths that a search has found, once the JVM runs again. */
#pragma once

#include "agent/sources/live/path_search.h"
#include "agent/sources/live/root_paths.h"

/* False if memory ran out. */
bool path_text_describe(const PathSearch *search, JNIEnv *env, RootPaths *paths);
