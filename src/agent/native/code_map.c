/* The map is double-buffered, so readers never wait. A reader that sleeps through two publications can see a
 * mix of old and new ranges. That costs at most a frame, since unwind tables state which addresses they
 * cover. */
#include "agent/native/code_map.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "base/min_max.h"

typedef struct {
    atomic_size_t count;
    struct {
        _Atomic Address start, end, eh_frame_hdr;
    } ranges[CODE_MAP_CAPACITY];
} CodeMap;

/* glibc 2.35 and later can find a library with no lock, which covers the moments after a dlopen. This is its
 * struct dl_find_object, which older headers lack. */
typedef struct {
    uint64_t flags;
    Address start, end, link_map, eh_frame_hdr;
    uint64_t reserved[7];
} DlFindObject;

/* Global, because the loaded libraries belong to the process, and signal handlers look them up. */
static struct {
    CodeMap copies[2];
    atomic_uint current; /* code_map_publish stores it last, and code_map_find loads it first */
    int (*find_object)(Address pc, DlFindObject *object); /* NULL if the C library lacks it */
} published;

__attribute__((constructor)) static void look_up_dl_find_object(void) {
    *(void **)&published.find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
}

void code_map_publish(const CodeRange *ranges, size_t count) {
    CodeMap *spare = &published.copies[!published.current];
    count = MIN(count, CODE_MAP_CAPACITY);
    for (size_t i = 0; i < count; i++) {
        spare->ranges[i].start = ranges[i].start;
        spare->ranges[i].end = ranges[i].end;
        spare->ranges[i].eh_frame_hdr = ranges[i].eh_frame_hdr;
    }
    spare->count = count;
    published.current = !published.current;
}

bool code_map_find(Address pc, CodeRange *range) {
    const CodeMap *map = &published.copies[published.current];
    for (size_t low = 0, high = map->count; low < high;) {
        size_t middle = (low + high) / 2;
        *range =
            (CodeRange){map->ranges[middle].start, map->ranges[middle].end, map->ranges[middle].eh_frame_hdr};
        if (pc < range->start) {
            high = middle;
        } else if (pc >= range->end) {
            low = middle + 1;
        } else {
            return true;
        }
    }
    return false;
}

bool code_map_find_newer(Address pc, CodeRange *range) {
    DlFindObject object;
    if (!published.find_object || published.find_object(pc, &object) != 0) {
        return false;
    }
    *range = (CodeRange){object.start, object.end, object.eh_frame_hdr};
    return true;
}
