#include "agent/hotspot/recompile_queue.h"

#include <pthread.h>

#include "agent/hotspot/code.h"

/* Global, so that neither of the two threads depends on how long the other's state lives. */
static struct {
    pthread_mutex_t lock;
    RecompileRequest requests[RECOMPILE_QUEUE_SIZE];
    size_t count;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER};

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
    pthread_mutex_lock(&queue.lock);
    bool has_room = queue.count < RECOMPILE_QUEUE_SIZE;
    queue.count += has_room && describe(nmethod, compile_id, &queue.requests[queue.count]);
    pthread_mutex_unlock(&queue.lock);
    return has_room;
}

bool recompile_queue_take(RecompileRequest *request) {
    pthread_mutex_lock(&queue.lock);
    bool any = queue.count > 0;
    if (any) {
        *request = queue.requests[--queue.count];
    }
    pthread_mutex_unlock(&queue.lock);
    return any;
}
