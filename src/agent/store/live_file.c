#include "agent/store/live_file.h"

#include <unistd.h>

#include "os/file_lock.h"

void store_update_extent(Store *store) {
    pthread_mutex_lock(&store->lock);
    store->extent = store->file;
    pthread_mutex_unlock(&store->lock);
}

void store_switch_file(Store *store, ChunkFile file, const char *path) {
    int old = store->file.fd;
    pthread_mutex_lock(&store->lock);
    store->extent = store->file = file;
    memmove(store->path, path, strlen(path) + 1);
    pthread_mutex_unlock(&store->lock);
    if (old >= 0 && old != file.fd) {
        close(old);
    }
}

void store_lock_file(int fd) {
    file_lock_take(fd, FILE_LOCK_IN_USE);
    file_lock_take(fd, FILE_LOCK_WRITING);
}
