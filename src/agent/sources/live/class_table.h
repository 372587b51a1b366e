/* The loaded classes and their fields that hold references. It is made before the JVM is paused, and keeps the
 * classes loaded until it is freed. */
#pragma once

#include <jni.h>

#include "arch/arch.h"
#include "base/buffer.h"

typedef struct {
    jfieldID id;
    uint32_t class;  /* the index of the class that declares it */
    uint32_t offset; /* in an instance, or for a static field in the class's own object */
} ReferenceField;

typedef struct {
    jclass handle;
    uint32_t first_field, instance_fields, static_fields; /* the static ones follow the others */
    bool is_object_array, is_of_jdk;
    bool is_permanent; /* its loader is one of the JVM's own, so it is a root */
    bool is_class, is_thread_local, is_thread_local_entry;

    /* The search fills these in. */
    bool has_references, is_reached;
    uint32_t super; /* the index of the nearest superclass that has such fields, plus one */
} ClassEntry;

typedef struct {
    Buffer classes, fields;
    uint32_t referent; /* the offset of Reference.referent, which is left out of the fields */
} ClassTable;

/* False if memory ran out. Free it either way. */
bool class_table_build(ClassTable *table, JNIEnv *env);
void class_table_free(ClassTable *table, JNIEnv *env);

static inline ClassEntry *class_table_class(const ClassTable *table, size_t index) {
    return BUFFER_ITEMS(&table->classes, ClassEntry) + index;
}

static inline const ReferenceField *class_table_field(const ClassTable *table, size_t index) {
    return BUFFER_ITEMS(&table->fields, ReferenceField) + index;
}
