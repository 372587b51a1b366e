/* Sets the agent up, once, from whichever entry point is called first, and shuts it down when the JVM exits. An
 * error is reported, and the application runs on unprofiled. */
#pragma once

#include "agent/control.h"

/* For -agentpath. The options are carried out when the VM has initialised. */
void bootstrap_on_load(JavaVM *java_vm, const char *options);

/* For an attach, or a load by Java code. Afterwards jvm_tool() works, if the JVM has JVMTI. */
void bootstrap_on_attach(JavaVM *java_vm);

/* Prepares the stack walker, unless that has been done. Call on a Java thread. */
bool bootstrap_prepare(JNIEnv *env, Error *error);

/* Carries out a request, on a Java thread. One that names an output and no action is a dump. */
bool bootstrap_execute(ControlRequest request, Error *error);

/* The same for a caller that can't take a reply. The reply goes to the options' file, or to standard error. */
bool bootstrap_execute_and_print(JNIEnv *env, Options *options, Error *error);
