#include "agent/sources/live/roots.h"

#include "agent/jvmti/jvm.h"
#include "agent/sources/live/path_text.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"

enum { METHOD_SLOTS = 512, MOST_TAGGED_ROOTS = 32768 };

/* An object's tag says which method has it in a variable: its slot plus FIRST_METHOD_TAG. */
enum { JNI_GLOBAL_TAG = 1, FIRST_METHOD_TAG, TAG_COUNT = FIRST_METHOD_TAG + METHOD_SLOTS };

typedef struct {
    uint64_t deadline;
    size_t count;
    bool is_cut_short;
    jmethodID methods[METHOD_SLOTS];
} RootTagging;

/* 0 if there is no room. */
static jlong tag_for(RootTagging *tagging, jmethodID method) {
    for (size_t step = 0; step < METHOD_SLOTS; step++) {
        size_t slot = (hash_word(0, (Address)method) + step) % METHOD_SLOTS;
        if (!tagging->methods[slot] || tagging->methods[slot] == method) {
            tagging->methods[slot] = method;
            return FIRST_METHOD_TAG + (jlong)slot;
        }
    }
    return 0;
}

#define REFERENCE_PARAMETERS                                                                                   \
    jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info, jlong class_tag, jlong holder_class_tag,  \
        jlong size, jlong *tag, jlong *holder_tag, jint length, void *state

/* HotSpot reports the stacks, then the JNI references, then other roots. Only a walk that is aborted among the
 * roots is sure to be quick. */
static jint JNICALL tag_root(REFERENCE_PARAMETERS) {
    (void)class_tag, (void)holder_class_tag, (void)size, (void)holder_tag, (void)length;
    RootTagging *tagging = state;
    jmethodID method = kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL ? info->stack_local.method
                       : kind == JVMTI_HEAP_REFERENCE_JNI_LOCAL ? info->jni_local.method
                                                                : NULL;
    if (!*tag && (method || kind == JVMTI_HEAP_REFERENCE_JNI_GLOBAL)) {
        *tag = method ? tag_for(tagging, method) : JNI_GLOBAL_TAG;
        tagging->is_cut_short |= !*tag;
        tagging->count++;
    }
    if (tagging->count >= MOST_TAGGED_ROOTS || clock_now() >= tagging->deadline) {
        tagging->is_cut_short = true;
        return JVMTI_VISIT_ABORT;
    }
    return kind == JVMTI_HEAP_REFERENCE_THREAD || kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL ||
                   kind == JVMTI_HEAP_REFERENCE_JNI_LOCAL || kind == JVMTI_HEAP_REFERENCE_JNI_GLOBAL
               ? 0
               : JVMTI_VISIT_ABORT;
}

static jint JNICALL search_in_pause(REFERENCE_PARAMETERS) {
    (void)kind, (void)info, (void)class_tag, (void)holder_class_tag, (void)size, (void)tag, (void)holder_tag;
    (void)length;
    path_search_run(state);
    return JVMTI_VISIT_ABORT;
}

/* Adds the time that it took to `pause`. */
static bool walk_roots(jvmtiHeapReferenceCallback callback, void *state, uint64_t *pause, Error *error) {
    uint64_t start = clock_now();
    jvmtiError result =
        (*jvm_tool())
            ->FollowReferences(jvm_tool(), 0, NULL, NULL,
                               &(jvmtiHeapCallbacks){.heap_reference_callback = callback}, state);
    *pause += clock_now() - start;
    return result == JVMTI_ERROR_NONE ||
           fail(error, "the JVM refuses to walk its heap (JVMTI error %d)", result);
}

static void add_root(JNIEnv *env, Buffer *roots, SearchRoot root) {
    if (buffer_reserve(roots, sizeof root)) {
        root.handle = (*env)->NewGlobalRef(env, root.handle);
        buffer_append(roots, &root, sizeof root);
    }
}

static void take_tagged_roots(JNIEnv *env, const RootTagging *tagging, Buffer *roots) {
    jvmtiEnv *jvmti = jvm_tool();
    jlong wanted[TAG_COUNT] = {JNI_GLOBAL_TAG}, *tags = NULL;
    jint wanted_count = 1, count = 0;
    jobject *objects = NULL;
    for (size_t slot = 0; slot < METHOD_SLOTS; slot++) {
        if (tagging->methods[slot]) {
            wanted[wanted_count++] = FIRST_METHOD_TAG + (jlong)slot;
        }
    }
    (*jvmti)->GetObjectsWithTags(jvmti, wanted_count, wanted, &count, &objects, &tags);
    for (jint i = 0; i < count; i++) {
        (*jvmti)->SetTag(jvmti, objects[i], 0);
        add_root(env, roots,
                 (SearchRoot){objects[i], false,
                              tags[i] == JNI_GLOBAL_TAG ? NULL : tagging->methods[tags[i] - FIRST_METHOD_TAG]});
        (*env)->DeleteLocalRef(env, objects[i]);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)objects);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)tags);
}

static void take_threads(JNIEnv *env, Buffer *roots) {
    jint count = 0;
    jthread *threads = NULL;
    (*jvm_tool())->GetAllThreads(jvm_tool(), &count, &threads);
    for (jint i = 0; i < count; i++) {
        add_root(env, roots, (SearchRoot){threads[i], true, NULL});
        (*env)->DeleteLocalRef(env, threads[i]);
    }
    (*jvm_tool())->Deallocate(jvm_tool(), (unsigned char *)threads);
}

/* Sets `is_finished` if it has found all. */
static bool list_roots(JNIEnv *env, RootPaths *paths, Buffer *roots, Error *error) {
    static const jvmtiCapabilities needed = {.can_tag_objects = 1};
    RootTagging tagging = {.deadline = clock_now() + paths->budget / 4};
    (*jvm_tool())->AddCapabilities(jvm_tool(), &needed);
    if (!walk_roots(tag_root, &tagging, &paths->pause, error)) {
        return false;
    }
    take_tagged_roots(env, &tagging, roots);
    take_threads(env, roots);
    paths->is_finished = !tagging.is_cut_short;
    return !roots->failed || fail(error, "out of memory");
}

/* A tenth of the budget is left for the JVM to end the pause. */
static bool search_heap(PathSearch *search, JNIEnv *env, RootPaths *paths, Error *error) {
    if (!class_table_build(search->classes, env) || !path_search_init(search, jvm_heap_usage().most)) {
        return fail(error, "out of memory");
    }
    uint64_t usable = paths->budget / 10 * 9;
    search->deadline = clock_now() + usable - MIN(paths->pause, usable);
    bool is_searched = walk_roots(search_in_pause, search, &paths->pause, error);
    paths->is_finished = search->is_finished && (paths->is_finished || !search->targets_left);
    paths->objects_visited = search->objects_visited;
    return is_searched &&
           (!search->has_unknown_layout || fail(error, "this JVM's layout of static fields is unknown"));
}

RootPaths *roots_find(JNIEnv *env, const LiveTable *tracked, uint64_t budget, Error *error) {
    RootPaths *paths = memory_allocate(sizeof *paths);
    if (!paths || !jvm_push_large_frame(env)) {
        root_paths_free(paths);
        error_set(error, "out of memory");
        return NULL;
    }
    ClassTable classes = {0};
    Buffer roots = {0};
    PathSearch search = {&classes, tracked, .roots = &roots};
    *paths = (RootPaths){.time = clock_now(), .budget = budget};
    memory_begin_report();
    bool is_found = list_roots(env, paths, &roots, error) && search_heap(&search, env, paths, error);
    memory_end_report();
    is_found = is_found && (path_text_describe(&search, env, paths) || fail(error, "out of memory"));
    path_search_free(&search);
    class_table_free(&classes, env);
    for (size_t i = 0; i < BUFFER_COUNT(&roots, SearchRoot); i++) {
        (*env)->DeleteGlobalRef(env, BUFFER_ITEMS(&roots, SearchRoot)[i].handle);
    }
    buffer_free(&roots);
    (*env)->PopLocalFrame(env, NULL);
    if (!is_found) {
        root_paths_free(paths);
    }
    return is_found ? paths : NULL;
}
