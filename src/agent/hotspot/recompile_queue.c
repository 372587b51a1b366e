#include "agent/hotspot/recompile_queue.h"

#include <pthread.h>

#include "agent/hotspot/code.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static RecompileRequest waiting[RECOMPILE_QUEUE_SIZE];
static size_t count;

static bool describe(Address nmethod, uint32_t compile_id, RecompileRequest *request) {
    Address method = load_word(nmethod + vm.nmethod.method);
    Buffer *names[] = {&request->method.class_name, &request->method.name, &request->method.descriptor};
    *request = (RecompileRequest){.is_osr = code_is_osr(nmethod)};
    bool described = method_describe(method, method_tag(method), &request->method) &&
                     code_is_compilation(nmethod, compile_id);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        buffer_append_byte(names[i], '\0');
        described &= !names[i]->failed;
    }
    if (!described) {
        method_description_free(&request->method);
    }
    return described;
}

bool recompile_queue_add(Address nmethod, uint32_t compile_id) {
    pthread_mutex_lock(&lock);
    bool has_room = count < RECOMPILE_QUEUE_SIZE;
    count += has_room && describe(nmethod, compile_id, &waiting[count]);
    pthread_mutex_unlock(&lock);
    return has_room;
}

bool recompile_queue_take(RecompileRequest *request) {
    pthread_mutex_lock(&lock);
    bool any = count > 0;
    if (any) {
        *request = waiting[--count];
    }
    pthread_mutex_unlock(&lock);
    return any;
}
