/* The methods that the user has asked to have counted or traced. Any thread may call, but only one may set
 * them. */
#pragma once

#include <jni.h>

#include "agent/classfile/classfile.h"
#include "options/kind_set.h"

/* The kinds have passed options_check. NULL sets none. */
void targets_set(const KindSet *kinds, bool with_unmounting);

bool targets_have_class(Text class_name);

/* None for a method that is no target. */
Probes targets_choose(const MethodHeading *method);

/* Gives notice of patterns that have matched nothing, and of methods whose calls can escape. */
void targets_review(JNIEnv *env, bool is_final);
