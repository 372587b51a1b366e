#include "agent/sources/live/class_table.h"

#include "agent/hotspot/heap.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"

/* A weak reference holds nothing, and `discovered` is the collector's. */
static bool is_weak(ClassTable *table, Text class, const char *field, uint32_t offset) {
    bool is_of_reference = text_is(class, "java/lang/ref/Reference");
    if (is_of_reference && strcmp(field, "referent") == 0) {
        table->referent = offset;
        return true;
    }
    return is_of_reference && strcmp(field, "discovered") == 0;
}

static uint32_t add_fields(ClassTable *table, jclass class, Text class_name, const jfieldID *ids, jint count,
                           bool are_static) {
    jvmtiEnv *jvmti = jvm_tool();
    size_t before = BUFFER_COUNT(&table->fields, ReferenceField);
    for (const jfieldID *id = ids; id < ids + count; id++) {
        char *name = NULL, *type = NULL;
        if (heap_field_is_static((Address)*id) == are_static &&
            (*jvmti)->GetFieldName(jvmti, class, *id, &name, &type, NULL) == JVMTI_ERROR_NONE) {
            ReferenceField field = {*id, (uint32_t)BUFFER_COUNT(&table->classes, ClassEntry),
                                    heap_field_offset((Address)*id)};
            if ((*type == 'L' || *type == '[') && !is_weak(table, class_name, name, field.offset)) {
                buffer_append(&table->fields, &field, sizeof field);
            }
        }
        (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)type);
    }
    return (uint32_t)(BUFFER_COUNT(&table->fields, ReferenceField) - before);
}

static bool is_built_in(JNIEnv *env, jobject loader) {
    ClassName name = class_name_of_object(env, loader);
    bool is_it = text_starts_with(name.text, "jdk/internal/loader/ClassLoaders$") ||
                 text_starts_with(name.text, "sun/misc/Launcher$");
    class_name_free(name);
    return is_it;
}

static void add_class(ClassTable *table, JNIEnv *env, jclass class) {
    jvmtiEnv *jvmti = jvm_tool();
    ClassName name = class_name_get(class);
    jobject loader = NULL;
    jfieldID *ids = NULL;
    jint count = 0;
    (*jvmti)->GetClassLoader(jvmti, class, &loader);
    (*jvmti)->GetClassFields(jvmti, class, &count, &ids);
    ClassEntry entry = {
        .first_field = (uint32_t)BUFFER_COUNT(&table->fields, ReferenceField),
        .is_object_array = text_starts_with(name.text, "[L") || text_starts_with(name.text, "[["),
        .is_of_jdk = !loader,
        .is_permanent = !loader || is_built_in(env, loader),
        .is_class = text_is(name.text, "java/lang/Class"),
        .is_thread_local = text_is(name.text, "java/lang/ThreadLocal"),
        .is_thread_local_entry = text_is(name.text, "java/lang/ThreadLocal$ThreadLocalMap$Entry"),
    };
    entry.instance_fields = add_fields(table, class, name.text, ids, count, false);
    entry.static_fields = add_fields(table, class, name.text, ids, count, true);
    if (buffer_reserve(&table->classes, sizeof entry)) {
        entry.handle = (*env)->NewGlobalRef(env, class);
        buffer_append(&table->classes, &entry, sizeof entry);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)ids);
    (*env)->DeleteLocalRef(env, loader);
    class_name_free(name);
}

bool class_table_build(ClassTable *table, JNIEnv *env) {
    jvmtiEnv *jvmti = jvm_tool();
    jint count = 0;
    jclass *classes = NULL;
    if (!jvm_push_large_frame(env)) {
        return false;
    }
    (*jvmti)->GetLoadedClasses(jvmti, &count, &classes);
    for (jint i = 0; i < count; i++) {
        add_class(table, env, classes[i]);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
    (*env)->PopLocalFrame(env, NULL);
    return count && !table->classes.failed && !table->fields.failed;
}

void class_table_free(ClassTable *table, JNIEnv *env) {
    for (size_t i = 0; i < BUFFER_COUNT(&table->classes, ClassEntry); i++) {
        (*env)->DeleteGlobalRef(env, class_table_class(table, i)->handle);
    }
    buffer_free(&table->classes);
    buffer_free(&table->fields);
}
