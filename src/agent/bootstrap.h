/* The agent's life in a JVM: it opens the JVM once, in whichever way it is first called, and ends with it.
 * Whatever goes wrong is reported, and the application runs on unprofiled. */
#pragma once

#include "agent/control.h"

/* For -agentpath. The options are carried out when the VM has initialised. */
void bootstrap_on_load(JavaVM *java_vm, const char *options);

/* For any other way in. The JVM's tool interface is there afterwards, if it has one. */
void bootstrap_on_attach(JavaVM *java_vm);

/* Gets ready to walk stacks, if that is not done yet. Call on a Java thread. */
bool bootstrap_prepare(JNIEnv *env, Error *error);

/* Carries out a request, on a Java thread. One that names an output and no action is a dump. */
bool bootstrap_execute(ControlRequest request, Error *error);

/* The same with nobody to hand a reply to. That goes to the options' file, or to standard error. */
bool bootstrap_execute_and_print(JNIEnv *env, Options *options, Error *error);
