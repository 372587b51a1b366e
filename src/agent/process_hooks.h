/* Calls the sources' ProcessHooks. None of these needs a recording, and only the first two may be called under
 * the control lock. */
#pragma once

#include <jvmti.h>

#include "options/options.h"

void process_hooks_set_callbacks(jvmtiEventCallbacks *callbacks);

/* Appends the reply to `list`. */
void process_hooks_list(Buffer *reply);

void process_hooks_on_thread_start(JNIEnv *env);

/* These two rewrite classes and do the sources' deferred work. If another thread is doing that, they wait a
 * second and then leave the work to it. They do nothing if `env` is NULL. A stop also warns of unmatched
 * patterns. */
void process_hooks_before_request(JNIEnv *env, Action action, const Options *options);
void process_hooks_do_deferred_work(JNIEnv *env);

/* For the service thread. */
bool process_hooks_need_maintenance(void);
uint64_t process_hooks_maintain(JNIEnv *env);
