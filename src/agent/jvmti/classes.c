#include "agent/jvmti/classes.h"

#include "agent/hotspot/method.h"
#include "agent/jvmti/jvm.h"

Text class_name_in(const char *signature) {
    return signature && *signature == 'L' ? (Text){signature + 1, strlen(signature) - 2} : text_of("");
}

void classes_visit(JNIEnv *env, ClassVisitor visit, void *state) {
    jvmtiEnv *jvmti = jvm_tool();
    jint count = 0;
    jclass *classes = NULL;
    if (!jvm_push_large_frame(env)) {
        return;
    }
    (*jvmti)->GetLoadedClasses(jvmti, &count, &classes);
    for (jint i = 0; i < count; i++) {
        char *signature = NULL;
        (*jvmti)->GetClassSignature(jvmti, classes[i], &signature, NULL);
        if (class_name_in(signature).size) {
            visit(env, classes[i], class_name_in(signature), state);
        }
        (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
    (*env)->PopLocalFrame(env, NULL);
}

void method_visit(jmethodID method, Text class_name, MethodInfoVisitor visit, void *state) {
    jvmtiEnv *jvmti = jvm_tool();
    char *name = NULL, *descriptor = NULL;
    jint access = 0;
    if ((*jvmti)->GetMethodName(jvmti, method, &name, &descriptor, NULL) == JVMTI_ERROR_NONE) {
        (*jvmti)->GetMethodModifiers(jvmti, method, &access);
        visit(method, &(MethodInfo){class_name, text_of(name), text_of(descriptor), (uint32_t)access}, state);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)descriptor);
}

void class_visit_methods(jclass class, Text class_name, MethodInfoVisitor visit, void *state) {
    jvmtiEnv *jvmti = jvm_tool();
    jint count = 0;
    jmethodID *methods = NULL;
    (*jvmti)->GetClassMethods(jvmti, class, &count, &methods);
    for (jint i = 0; i < count; i++) {
        method_visit(methods[i], class_name, visit, state);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)methods);
}

static bool has_status(jclass class, jint wanted) {
    jint status = 0;
    (*jvm_tool())->GetClassStatus(jvm_tool(), class, &status);
    return status & wanted;
}

/* From JDK 26 a jmethodID is only a number (JDK-8268406), so it is looked up in its class. */
Address method_address(JNIEnv *env, jmethodID id) {
    enum { TRIES = 3 };
    jclass class = NULL;
    Address method = 0;
    if (id && (*jvm_tool())->GetMethodDeclaringClass(jvm_tool(), id, &class) == JVMTI_ERROR_NONE) {
        for (int tries = 0; !method && tries < TRIES; tries++) {
            has_status(class, 0); /* a call into the JVM waits for the end of a collection */
            guard_begin();
            method = method_with_id(address_of_object(class), (Address)id);
            guard_end();
        }
        (*env)->DeleteLocalRef(env, class);
    }
    return method;
}

void *method_native_function(JNIEnv *env, jmethodID id) {
    Address method = method_address(env, id);
    return method ? (void *)load_word(method + vm.method.native_function) : NULL;
}

/* Compares JVMTI's name of a class with the form that recordings use. For a hidden class, JVMTI's has a dot
 * where `name` has a slash. Before JDK 15 it ends in a slash and a number, which `name` lacks. */
static bool is_name_of(Text real, const char *name) {
    for (; *name && real.size && (*real.data == *name || (*real.data == '.' && *name == '/')); name++) {
        real = text_after(real, 1);
    }
    return !*name &&
           (!real.size || (real.size > 1 && *real.data == '/' && real.data[1] >= '0' && real.data[1] <= '9'));
}

typedef struct {
    const MethodQuery *queries;
    size_t count;
    MethodVisitor visit;
    void *state;
} MethodSearch;

typedef struct {
    const MethodQuery *query;
    jmethodID found;
} MethodMatch;

static void match_method(jmethodID method, const MethodInfo *info, void *argument) {
    MethodMatch *match = argument;
    if (text_is(info->name, match->query->name) && text_is(info->descriptor, match->query->descriptor) &&
        !text_is(info->name, "<clinit>")) {
        match->found = method;
    }
}

/* Skips classes that are not initialised. Using a reflected method would initialise its class, or wait for the
 * thread that is doing so. */
static void search_class(JNIEnv *env, jclass class, Text name, void *argument) {
    const MethodSearch *search = argument;
    for (size_t index = 0; index < search->count; index++) {
        MethodMatch match = {&search->queries[index], NULL};
        if (is_name_of(name, match.query->class_name) && class_is_initialised(class)) {
            class_visit_methods(class, name, match_method, &match);
        }
        jobject method = match.found ? (*env)->ToReflectedMethod(env, class, match.found, JNI_FALSE) : NULL;
        if (method) {
            search->visit(env, method, index, search->state);
        }
        if (match.found) {
            (*env)->ExceptionClear(env);
        }
    }
}

bool class_is_initialised(jclass class) {
    return has_status(class, JVMTI_CLASS_STATUS_INITIALIZED);
}

/* Reflection links a class without initialising it. Calling the native method skips the security manager. */
bool class_link(JNIEnv *env, jclass class) {
    if (!has_status(class, JVMTI_CLASS_STATUS_PREPARED) && (*env)->PushLocalFrame(env, 4) == JNI_OK) {
        jmethodID list_fields = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, class),
                                                    "getDeclaredFields0", "(Z)[Ljava/lang/reflect/Field;");
        if (list_fields) {
            (*env)->CallObjectMethod(env, class, list_fields, JNI_TRUE);
        }
        (*env)->PopLocalFrame(env, NULL);
    }
    (*env)->ExceptionClear(env);
    return has_status(class, JVMTI_CLASS_STATUS_PREPARED);
}

void classes_find_methods(JNIEnv *env, const MethodQuery *queries, size_t count, MethodVisitor visit,
                          void *state) {
    classes_visit(env, search_class, &(MethodSearch){queries, count, visit, state});
}

ClassName class_name_get(jclass class) {
    char *signature = NULL;
    (*jvm_tool())->GetClassSignature(jvm_tool(), class, &signature, NULL);
    if (!signature) {
        return (ClassName){text_of("[unknown]"), NULL};
    }
    char *dot = strchr(signature, '.'); /* only a hidden class's name has one */
    if (dot) {
        *dot = '/';
    }
    return (ClassName){*signature == 'L' ? class_name_in(signature) : text_of(signature), signature};
}

ClassName class_name_of_object(JNIEnv *env, jobject object) {
    jclass class = (*env)->GetObjectClass(env, object);
    ClassName name = class_name_get(class);
    (*env)->DeleteLocalRef(env, class);
    return name;
}

void class_name_free(ClassName name) {
    (*jvm_tool())->Deallocate(jvm_tool(), (unsigned char *)name.signature);
}
