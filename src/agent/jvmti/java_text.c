#include "agent/jvmti/java_text.h"

#include "base/unicode.h"

bool java_text_read(JNIEnv *env, jstring string, Buffer *out) {
    const char *modified = string ? (*env)->GetStringUTFChars(env, string, NULL) : NULL;
    if (modified) {
        unicode_append_standard(out, text_of(modified));
        (*env)->ReleaseStringUTFChars(env, string, modified);
    }
    buffer_printf(out, "%s", "");
    return (modified || !string) && !out->failed;
}

static Buffer modified_form_of(Text text) {
    Buffer modified = {0};
    unicode_append_modified(&modified, text);
    buffer_append_byte(&modified, '\0');
    return modified;
}

void java_text_throw(JNIEnv *env, const char *class_name, const Error *error) {
    Buffer message = modified_form_of(text_of(error->text));
    (*env)->ExceptionClear(env);
    jclass class = (*env)->FindClass(env, class_name);
    if (class) {
        (*env)->ThrowNew(env, class, message.failed ? "out of memory" : buffer_text(&message).data);
    }
    buffer_free(&message);
}

jstring java_text_make(JNIEnv *env, Text text) {
    Buffer modified = modified_form_of(text);
    jstring string = modified.failed ? NULL : (*env)->NewStringUTF(env, buffer_text(&modified).data);
    if (modified.failed) {
        java_text_throw(env, "java/lang/IllegalStateException",
                        &(Error){"the answer does not fit in 'memlimit'"});
    }
    buffer_free(&modified);
    return string;
}
