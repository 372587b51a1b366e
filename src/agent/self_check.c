#include "agent/self_check.h"

#include "agent/hotspot/bytecodes.h"
#include "agent/hotspot/checks.h"
#include "agent/hotspot/method.h"
#include "agent/hotspot/mounted.h"
#include "agent/hotspot/threads.h"
#include "agent/hotspot/version.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/fields.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/probes/probe.h"
#include "agent/walk/walk.h"
#include "base/bytecode.h"

EMBED_PROBE_CLASS(check_class, "JplumbCheck");

enum { MOST_FRAMES = 16, LOCAL_REFERENCES = 64 };

/* A stack whose frames are known: `call`, `run`, native code, `call` and `run` again. */
typedef struct {
    jmethodID run, call;
    bool is_nested;
    Frame frames[MOST_FRAMES];
    size_t count; /* of Java frames */
} KnownStack;

static void JNICALL on_call(JNIEnv *env, jclass class, jlong argument) {
    KnownStack *known = (KnownStack *)argument;
    if (!known->is_nested) {
        known->is_nested = true;
        (*env)->CallStaticVoidMethod(env, class, known->run, argument);
        return;
    }
    Stack stack = {known->frames, .limit = MOST_FRAMES};
    guard_begin();
    walk_java_frames(&stack);
    guard_end();
    for (size_t i = 0; i < stack.count; i++) {
        if (stack.frames[i].kind <= FRAME_INLINED) {
            known->frames[known->count++] = stack.frames[i];
        }
    }
}

static bool walk_known_stack(JNIEnv *env, KnownStack *known, Error *error) {
    static const JNINativeMethod call = {"call", "(J)V", on_call};
    jclass class = probe_class_define(env, &check_class);
    known->run = class ? (*env)->GetStaticMethodID(env, class, "run", call.signature) : NULL;
    known->call = known->run ? (*env)->GetStaticMethodID(env, class, call.name, call.signature) : NULL;
    if (known->call && (*env)->RegisterNatives(env, class, &call, 1) == JNI_OK) {
        (*env)->CallStaticVoidMethod(env, class, known->run, (jlong)known);
    }
    return !jvm_take_exception(env, error);
}

static bool lines_agree(jmethodID id, Address method) {
    jvmtiEnv *jvmti = jvm_tool();
    jint count = 0;
    jvmtiLineNumberEntry *theirs = NULL;
    MethodDescription ours = {0};
    (*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){.can_get_line_numbers = 1});
    (*jvmti)->GetLineNumberTable(jvmti, id, &count, &theirs);
    bool agree = method_describe(method, method_tag(method), &ours) &&
                 BUFFER_COUNT(&ours.lines, LineStart) == (size_t)count;
    for (jint i = 0; agree && i < count; i++) {
        LineStart line = BUFFER_ITEMS(&ours.lines, LineStart)[i];
        agree = line.bci == theirs[i].start_location && line.line == theirs[i].line_number;
    }
    agree |=
        !theirs || ours.class_name.failed || ours.name.failed || ours.descriptor.failed || ours.lines.failed;
    (*jvmti)->Deallocate(jvmti, (unsigned char *)theirs);
    method_description_free(&ours);
    return agree;
}

/* The name of the first check that fails, or NULL. */
static const char *check_frames(JNIEnv *env, const KnownStack *known) {
    Address run = method_address(env, known->run), call = method_address(env, known->call);
    const Frame *frames = known->frames;
    char code[32] = "";
    size_t bci = frames[1].bci < sizeof code - 2 ? frames[1].bci : 0;
    guard_copy(code, load_pointer(run, vm.method.const_method) + vm.method.const_method_size, sizeof code);
    return !method_has_name(run, "run") || !method_has_name(call, "call") ? "method ids"
           : !lines_agree(known->run, run)                                ? "line numbers"
           : known->count < 2 || frames[0].method != call || frames[1].method != run ||
                   (uint8_t)code[bci] != OP_INVOKESTATIC
               ? "interpreted frames"
           : known->count < 4 || frames[2].method != call || frames[3].method != run ? "entry frames"
           : bytecodes_callee(run, (Text){code, sizeof code}, bci) != call           ? "constant pools"
                                                                                     : NULL;
}

static bool names_agree(JNIEnv *env, jthread thread, const MountedThread *ours) {
    jstring string = jvm_thread_name(env, thread);
    const char *theirs = string ? (*env)->GetStringUTFChars(env, string, NULL) : NULL;
    (*env)->ExceptionClear(env);
    bool agree = !theirs || (ours->is_cut ? text_starts_with(text_of(theirs), ours->name)
                                          : strcmp(theirs, ours->name) == 0);
    if (theirs) {
        (*env)->ReleaseStringUTFChars(env, string, theirs);
    }
    return agree;
}

/* Likewise. The first comparison of names only makes ZGC heal their references, which the tables of JDK 11
 * don't let us do. */
static const char *check_objects(JNIEnv *env) {
    jthread thread = jvm_current_thread();
    uint64_t id = jvm_thread_id(env, thread);
    MountedThread ours = {0};
    names_agree(env, thread, &ours);
    guard_begin();
    uint64_t in_field = heap_thread_id(address_of_object(thread));
    mounted_read(thread_current(), &ours);
    guard_end();
    return in_field != id                                                           ? "field ids"
           : ours.id != id || ours.is_virtual != jvm_thread_is_virtual(env, thread) ? "thread objects"
           : heap_fields.string_class && !names_agree(env, thread, &ours)           ? "strings"
                                                                                    : NULL;
}

/* With a full heap or stack, no Java code can be run. A JDK that was tested is then taken on trust. */
static bool check_with_jni(JNIEnv *env, Error *error) {
    const char *failure = check_objects(env);
    KnownStack known = {0};
    if (!failure && !walk_known_stack(env, &known, error)) {
        return !vm.is_newer_than_tested || fail(error, "the self-checks can't run: %s", error->text);
    }
    failure = failure ? failure : check_frames(env, &known);
    return !failure || fail_self_check(error, failure);
}

bool self_check(JNIEnv *env, Error *error) {
    if ((*env)->PushLocalFrame(env, LOCAL_REFERENCES) != JNI_OK) {
        return !jvm_take_exception(env, error);
    }
    bool passed = false;
    for (int tries = 0; !passed && tries < SELF_CHECK_TRIES; tries++) {
        fields_find_offsets(env);
        passed = checks_run(error) && check_with_jni(env, error);
    }
    (*env)->PopLocalFrame(env, NULL);
    if (passed && vm.is_newer_than_tested) {
        notice("%s", version_warning().text);
    }
    return passed;
}
