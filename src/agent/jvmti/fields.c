#include "agent/jvmti/fields.h"

#include "agent/hotspot/heap.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "base/min_max.h"

typedef struct {
    const char *name;
    size_t *offset;
} FieldOffset;

static const struct {
    const char *name;
    bool is_for_virtual_threads;
    FieldOffset fields[6];
} classes[] = {
    {"java/lang/Thread",
     false,
     {{"tid", &heap_fields.id},
      {"name", &heap_fields.name},
      {"eetop", &heap_fields.java_thread},
      {"parkBlocker", &heap_fields.blocker}}},
    {"java/lang/String", false, {{"value", &heap_fields.bytes}, {"coder", &heap_fields.coder}}},
    {"java/util/concurrent/locks/AbstractOwnableSynchronizer",
     false,
     {{"exclusiveOwnerThread", &heap_fields.owner}}},
    {"java/lang/VirtualThread",
     true,
     {{"carrierThread", &heap_fields.carrier}, {"cont", &heap_fields.continuation}}},
    {"jdk/internal/vm/Continuation", true, {{"tail", &heap_fields.tail}}},
    {"jdk/internal/vm/StackChunk",
     true,
     {{"parent", &heap_fields.chunk.parent},
      {"size", &heap_fields.chunk.size},
      {"sp", &heap_fields.chunk.sp},
      {"bottom", &heap_fields.chunk.bottom},
      {"argsize", &heap_fields.chunk.arguments}}},
};

/* Uses JVMTI, as JNI would initialise the class. VirtualThread would then read its scheduler's settings too
 * early. */
static void find_offsets_in(JNIEnv *env, jclass class, const FieldOffset *wanted) {
    jvmtiEnv *jvmti = jvm_tool();
    jint count = 0;
    jfieldID *fields = NULL;
    if (!class || !class_link(env, class) ||
        (*jvmti)->GetClassFields(jvmti, class, &count, &fields) != JVMTI_ERROR_NONE) {
        return;
    }
    for (jint i = 0; i < count; i++) {
        char *name = NULL;
        (*jvmti)->GetFieldName(jvmti, class, fields[i], &name, NULL, NULL);
        for (const FieldOffset *each = wanted; name && each->name; each++) {
            *each->offset =
                strcmp(name, each->name) == 0 ? heap_field_offset((Address)fields[i]) : *each->offset;
        }
        (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)fields);
}

static size_t offset_of_elements(JNIEnv *env) {
    enum { SMALLEST_HEADER = 12, LARGEST_HEADER = 24, USUAL_HEADER = 16 };
    const uint32_t mark = 0x6a706c62;
    jbyteArray array = (*env)->NewByteArray(env, sizeof mark);
    (*env)->ExceptionClear(env);
    if (array) {
        (*env)->SetByteArrayRegion(env, array, 0, sizeof mark, (const jbyte *)&mark);
    }
    for (size_t offset = SMALLEST_HEADER; array && offset <= LARGEST_HEADER; offset += sizeof mark) {
        if (load_u32(address_of_object(array) + offset) == mark) {
            return offset;
        }
    }
    return USUAL_HEADER;
}

void fields_find_offsets(JNIEnv *env) {
    guard_begin();
    heap_init();
    guard_end();
    heap_fields.elements = offset_of_elements(env);
    /* Before JDK 22, four bytes of padding follow the length where a class pointer is not compressed. */
    heap_fields.length = MIN(heap_fields.elements - sizeof(uint32_t), 2 * WORD);
    jstring string = (*env)->NewStringUTF(env, "");
    (*env)->ExceptionClear(env);
    heap_fields.string_class = string ? heap_class(address_of_object(string)) : 0;
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (!classes[i].is_for_virtual_threads || vm.virtual.vthread) {
            jclass class = jvm_boot_class(env, classes[i].name);
            (*env)->ExceptionClear(env);
            find_offsets_in(env, class, classes[i].fields);
            (*env)->DeleteLocalRef(env, class);
        }
    }
}
