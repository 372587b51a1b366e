#include "agent/sources/live/path_text.h"

#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"

/* A longer path keeps its two ends. Once the texts are this large, further paths keep only their roots. */
enum { MOST_STEPS = 48, MOST_TEXT = 1024 * 1024 };

#define GAP_LINE "\t\tgap\n"

/* As Java writes it, but for an array. */
static void append_class(jclass class, Buffer *out) {
    ClassName name = class_name_get(class);
    for (size_t i = 0; i < name.text.size; i++) {
        buffer_append_byte(out, name.text.data[i] == '/' ? '.' : (uint8_t)name.text.data[i]);
    }
    class_name_free(name);
}

static void append_method(JNIEnv *env, jmethodID method, Buffer *out) {
    jvmtiEnv *jvmti = jvm_tool();
    jclass class = NULL;
    char *name = NULL;
    if ((*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) == JVMTI_ERROR_NONE &&
        (*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL) == JVMTI_ERROR_NONE) {
        buffer_printf(out, " in ");
        append_class(class, out);
        buffer_printf(out, ".%s", name);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
    (*env)->DeleteLocalRef(env, class);
}

static void append_thread(JNIEnv *env, jthread thread, Buffer *out) {
    jstring string = jvm_thread_name(env, thread);
    const char *name = string ? (*env)->GetStringUTFChars(env, string, NULL) : NULL;
    (*env)->ExceptionClear(env);
    buffer_printf(out, "thread %.*s", LONGEST_JAVA_NAME, name ? name : "");
    if (name) {
        (*env)->ReleaseStringUTFChars(env, string, name);
    }
    (*env)->DeleteLocalRef(env, string);
}

static void append_root(const PathSearch *search, JNIEnv *env, PathStep step, Buffer *out) {
    const SearchRoot *root =
        step.kind == STEP_FROM_ROOT ? BUFFER_ITEMS(search->roots, SearchRoot) + step.index : NULL;
    if (step.kind == STEP_FROM_CLASS) {
        buffer_printf(out, "class ");
        append_class(class_table_class(search->classes, step.index)->handle, out);
    } else if (!root) {
        buffer_printf(out, "unknown root");
    } else if (root->is_thread) {
        append_thread(env, root->handle, out);
    } else if (root->method) {
        buffer_printf(out, "local variable");
        append_method(env, root->method, out);
    } else {
        buffer_printf(out, "JNI global reference");
    }
}

static void append_loader(JNIEnv *env, jclass class, Buffer *out) {
    jobject loader = NULL;
    (*jvm_tool())->GetClassLoader(jvm_tool(), class, &loader);
    jclass loader_class = loader ? (*env)->GetObjectClass(env, loader) : NULL;
    if (loader_class) {
        append_class(loader_class, out);
    }
    (*env)->DeleteLocalRef(env, loader_class);
    (*env)->DeleteLocalRef(env, loader);
}

/* A static field goes by the class that declares it, and any other by the class of its object. */
static void append_step(const PathSearch *search, JNIEnv *env, const PathNode *node, Buffer *out) {
    StepKind kind = node->step.kind;
    bool is_static = kind == STEP_STATIC_FIELD || kind == STEP_THREAD_LOCAL;
    const ReferenceField *field =
        is_static || kind == STEP_FIELD ? class_table_field(search->classes, node->step.index) : NULL;
    uint32_t holder = is_static ? field->class : search->nodes[node->parent].class;
    char *name = NULL;
    if (field) {
        (*jvm_tool())
            ->GetFieldName(jvm_tool(), class_table_class(search->classes, field->class)->handle, field->id,
                           &name, NULL, NULL);
    }
    append_class(class_table_class(search->classes, holder)->handle, out);
    buffer_printf(out, "\t%s", name ? name : "");
    if (kind == STEP_CLASS_OF) {
        append_loader(env, class_table_class(search->classes, holder)->handle, out);
    }
    buffer_printf(out, "\t%s\n",
                  kind == STEP_STATIC_FIELD   ? "static"
                  : kind == STEP_THREAD_LOCAL ? "thread_local"
                  : kind == STEP_ELEMENT      ? "element"
                  : kind == STEP_CLASS_OF     ? "class"
                                              : "field");
    (*jvm_tool())->Deallocate(jvm_tool(), (unsigned char *)name);
}

static ObjectPath describe(const PathSearch *search, JNIEnv *env, uint32_t path, Interner *texts) {
    Buffer nodes = {0}, root = {0}, references = {0};
    uint32_t first = path & ~PATH_IS_CUT;
    for (; search->nodes[first].parent; first = search->nodes[first].parent) {
        buffer_append(&nodes, &first, sizeof first);
    }
    append_root(search, env, search->nodes[first].step, &root);
    bool has_room = interner_bytes(texts) < MOST_TEXT;
    size_t count = has_room ? BUFFER_COUNT(&nodes, uint32_t) : 0;
    for (size_t i = 0; i < count; i++) {
        if (i < MOST_STEPS / 2 || count - i <= MOST_STEPS / 2) {
            append_step(search, env, &search->nodes[BUFFER_ITEMS(&nodes, uint32_t)[count - 1 - i]],
                        &references);
        } else if (i == MOST_STEPS / 2) {
            buffer_printf(&references, GAP_LINE);
        }
    }
    buffer_printf(&references, "%s", (path & PATH_IS_CUT) || !has_room ? GAP_LINE : "");
    bool has_failed = nodes.failed || root.failed || references.failed;
    ObjectPath described = {0, has_failed ? 0 : interner_add_text(texts, buffer_text(&root)),
                            interner_add_text(texts, buffer_text(&references))};
    buffer_free(&nodes);
    buffer_free(&root);
    buffer_free(&references);
    return described;
}

bool path_text_describe(const PathSearch *search, JNIEnv *env, RootPaths *paths) {
    Table first_with_path = {0};
    uint32_t count = search->tracked->used;
    ObjectPath *all = buffer_extend(&paths->paths, count * sizeof(ObjectPath));
    bool is_described = !paths->paths.failed;
    for (uint32_t i = 0; is_described && i < count; i++) {
        const FoundObject *found = &search->found[i];
        uint64_t same = table_get(&first_with_path, found->path);
        if (found->path) {
            all[i] = same ? all[same - 1] : describe(search, env, found->path, &paths->texts);
            all[i].serial = found->serial;
            is_described =
                all[i].root && all[i].references && (same || table_put(&first_with_path, found->path, i + 1));
        }
    }
    table_free(&first_with_path);
    return is_described;
}
