#include "agent/sources/live/path_search.h"

#include <sys/mman.h>

#include "agent/hotspot/flags.h"
#include "agent/hotspot/heap.h"
#include "base/hash.h"
#include "base/min_max.h"
#include "os/clock.h"

enum {
    QUEUE_SIZE = 256 * 1024,
    NODE_SLOTS = 512 * 1024,
    MOST_NODES = NODE_SLOTS / 8 * 5,
    THREAD_LOCAL_SLOTS = 4096,
    SLICE = 128,
    LONGEST_FOLDED_RUN = 6,
    OBJECTS_BETWEEN_CLOCK_READINGS = 128,
    SMALLEST_HOLDER = 16,    /* no two objects with a reference begin within so many bytes */
    ZGC_ADDRESS_FACTOR = 16, /* it spreads its heap over so many times the addresses */
};

static size_t power_of_two_from(size_t least) {
    size_t size = 64;
    while (size < least) {
        size *= 2;
    }
    return size;
}

/* Gives out the mapping in order. With no mapping yet, it only adds up the sizes. */
static void *carve(PathSearch *search, size_t size) {
    search->memory_size += round_up(size, WORD);
    return search->memory ? (char *)search->memory + search->memory_size - round_up(size, WORD) : NULL;
}

/* A Table that stays under three quarters full never allocates. */
static Table carve_table(PathSearch *search, size_t slots) {
    slots = power_of_two_from(slots);
    return (Table){carve(search, slots * sizeof(TableSlot)), slots, 0};
}

static void lay_out(PathSearch *search) {
    search->memory_size = 0;
    search->class_numbers = carve_table(search, 2 * BUFFER_COUNT(&search->classes->classes, ClassEntry));
    search->targets = carve_table(search, 2 * (size_t)search->tracked->capacity);
    search->node_numbers = carve_table(search, NODE_SLOTS);
    search->thread_locals = carve_table(search, THREAD_LOCAL_SLOTS);
    search->found = carve(search, search->tracked->capacity * sizeof(FoundObject));
    search->nodes = carve(search, MOST_NODES * sizeof(PathNode));
    search->queue = carve(search, QUEUE_SIZE * sizeof(QueuedObject));
    search->marks = carve(search, search->mark_count / 8);
}

bool path_search_init(PathSearch *search, uint64_t largest_heap) {
    /* A collector with survivor spaces reserves up to twice what it calls the largest heap. */
    uint64_t addresses = largest_heap * (flag_is_on("UseZGC") ? ZGC_ADDRESS_FACTOR : 2);
    search->mark_count = power_of_two_from(addresses / SMALLEST_HOLDER);
    lay_out(search);
    void *memory = mmap(NULL, search->memory_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory != MAP_FAILED) {
        madvise(memory, search->memory_size, MADV_NOHUGEPAGE);
        search->memory = memory;
        lay_out(search);
    }
    return search->memory != NULL;
}

void path_search_free(PathSearch *search) {
    if (search->memory) {
        munmap(search->memory, search->memory_size);
    }
}

static size_t queued(const PathSearch *search) {
    return search->tail - search->head;
}

static void push(PathSearch *search, Address object, uint32_t path, StepKind kind, size_t index) {
    if (object && queued(search) < QUEUE_SIZE) {
        search->queue[search->tail++ % QUEUE_SIZE] = (QueuedObject){object, path, {kind, (uint32_t)index}};
    } else {
        search->has_dropped |= object != 0;
    }
}

static QueuedObject pop(PathSearch *search) {
    enum { PREFETCH_DISTANCE = 8 };
    if (queued(search) > QUEUE_SIZE / 2) {
        return search->queue[--search->tail % QUEUE_SIZE];
    }
    __builtin_prefetch((const void *)search->queue[(search->head + PREFETCH_DISTANCE) % QUEUE_SIZE].object);
    return search->queue[search->head++ % QUEUE_SIZE];
}

static ClassEntry *class_of_klass(const PathSearch *search, Address klass) {
    uint64_t number = table_get(&search->class_numbers, klass);
    return number ? class_table_class(search->classes, number - 1) : NULL;
}

static uint32_t index_of(const PathSearch *search, const ClassEntry *class) {
    return (uint32_t)(class - class_table_class(search->classes, 0));
}

static Address mirror_of(const ClassEntry *class) {
    return heap_root((Address) class->handle);
}

static void link_class(const PathSearch *search, ClassEntry *class) {
    enum { DEEPEST_HIERARCHY = 256 };
    Address klass = heap_klass_in_mirror(mirror_of(class));
    for (int left = DEEPEST_HIERARCHY; left > 0 && (klass = load_pointer(klass, vm.klass.super)); left--) {
        const ClassEntry *super = class_of_klass(search, klass);
        class->super =
            class->super || !super || !super->instance_fields ? class->super : index_of(search, super) + 1;
        class->is_thread_local |= super && super->is_thread_local;
    }
    class->has_references = class->instance_fields || class->super || class->is_object_array || class->is_class;
}

static void index_classes(PathSearch *search) {
    size_t count = BUFFER_COUNT(&search->classes->classes, ClassEntry);
    for (size_t i = 0; i < count; i++) {
        const ClassEntry *class = class_table_class(search->classes, i);
        Address klass = heap_klass_in_mirror(mirror_of(class));
        if (klass) {
            table_put(&search->class_numbers, klass, i + 1);
        }
        if (class->is_class && class->static_fields) {
            const ReferenceField *field =
                class_table_field(search->classes, class->first_field + class->instance_fields);
            search->has_unknown_layout = !heap_field_is_of((Address)field->id, klass);
        }
    }
    for (size_t i = 0; i < count; i++) {
        link_class(search, class_table_class(search->classes, i));
    }
}

static void index_targets(PathSearch *search) {
    for (uint32_t i = 0; i < search->tracked->used; i++) {
        const LiveEntry *entry = &search->tracked->entries[i];
        Address object = heap_root((Address)entry->reference);
        if (object && (search->found[i].serial = entry->serial)) {
            table_put(&search->targets, object, i + 1);
        }
    }
    search->targets_left = search->targets.count;
}

/* A run that repeats, as in a linked list or a tree, leads back to its first node. A map within a map repeats
 * the JDK's fields with the application's in between, and that is no run. */
static uint32_t find_repeat(const PathSearch *search, PathNode node) {
    bool is_of_jdk =
        node.step.kind != STEP_FIELD ||
        class_table_class(search->classes, class_table_field(search->classes, node.step.index)->class)
            ->is_of_jdk;
    uint32_t path = node.parent;
    for (int left = LONGEST_FOLDED_RUN; path && left > 0; left--, path = search->nodes[path].parent) {
        const PathNode *earlier = &search->nodes[path];
        if (earlier->class == node.class && earlier->step.kind == node.step.kind &&
            earlier->step.index == node.step.index) {
            return path;
        }
        if (is_of_jdk && !class_table_class(search->classes, earlier->class)->is_of_jdk &&
            !class_table_class(search->classes, earlier->class)->is_object_array &&
            earlier->class != node.class) {
            break;
        }
    }
    return 0;
}

static uint32_t extend_path(PathSearch *search, PathNode node) {
    if (node.parent & PATH_IS_CUT) {
        return node.parent;
    }
    uint64_t key = hash_word(hash_word(0, (uint64_t)node.parent << 32 | node.class),
                             node.step.index << 4 | node.step.kind);
    uint32_t path = (uint32_t)table_get(&search->node_numbers, key);
    if (path) {
        return path;
    }
    if (search->node_numbers.count + 1 >= MOST_NODES) {
        return node.parent | PATH_IS_CUT;
    }
    if (!(path = find_repeat(search, node))) {
        search->nodes[path = ++search->node_count] = node;
    }
    table_put(&search->node_numbers, key, path);
    return path;
}

/* Returns whether it was unmarked. */
static bool mark(PathSearch *search, Address object) {
    size_t bit = object / SMALLEST_HOLDER & (search->mark_count - 1);
    uint64_t *word = &search->marks[bit / 64], before = *word;
    *word |= UINT64_C(1) << bit % 64;
    return *word != before;
}

static void follow_fields(PathSearch *search, Address object, uint32_t path, StepKind kind, uint32_t first,
                          uint32_t count) {
    for (uint32_t index = first; index < first + count; index++) {
        push(search, heap_field(object, class_table_field(search->classes, index)->offset), path, kind, index);
    }
}

static void follow_slice(PathSearch *search, Address array, uint32_t path, size_t slice) {
    size_t length = load_u32(array + heap_fields.length), end = MIN(length, (slice + 1) * SLICE);
    if (end < length) {
        push(search, array, path, STEP_SLICE, slice + 1);
    }
    for (size_t index = slice * SLICE; index < end; index++) {
        push(search, heap_element(array, index), path, STEP_ELEMENT, 0);
    }
}

static void follow(PathSearch *search, Address object, const ClassEntry *class, uint32_t path) {
    const ClassEntry *described = class->is_class ? class_of_klass(search, heap_klass_in_mirror(object)) : NULL;
    if (described) {
        follow_fields(search, object, path, STEP_STATIC_FIELD,
                      described->first_field + described->instance_fields, described->static_fields);
    }
    if (class->is_object_array) {
        follow_slice(search, object, path, 0);
    }
    for (const ClassEntry *each = class; each;
         each = each->super ? class_table_class(search->classes, each->super - 1) : NULL) {
        follow_fields(search, object, path, STEP_FIELD, each->first_field, each->instance_fields);
    }
}

/* A ThreadLocal is known by the static field that holds it, and that is reached before any thread's entries. */
static PathStep name_thread_local(PathSearch *search, QueuedObject item, const ClassEntry *class) {
    if (class->is_thread_local && item.step.kind == STEP_STATIC_FIELD &&
        search->thread_locals.count < THREAD_LOCAL_SLOTS / 2) {
        table_put(&search->thread_locals, item.object, (uint64_t)item.step.index + 1);
    }
    uint64_t field = class->is_thread_local_entry
                         ? table_get(&search->thread_locals, heap_field(item.object, search->classes->referent))
                         : 0;
    return field ? (PathStep){STEP_THREAD_LOCAL, (uint32_t)(field - 1)} : item.step;
}

/* An object keeps its class loaded, and so its loader. One such path for each class is enough. */
static void visit(PathSearch *search, QueuedObject item) {
    ClassEntry *class = class_of_klass(search, heap_class(item.object));
    uint64_t target = table_get(&search->targets, item.object);
    FoundObject *found = target && !search->found[target - 1].path ? &search->found[target - 1] : NULL;
    if (!class) {
        search->has_dropped = true; /* it was loaded a moment ago */
        return;
    }
    PathNode node = {item.path, name_thread_local(search, item, class), index_of(search, class)};
    bool is_new = class->has_references && mark(search, item.object);
    bool leads_to_class = !class->is_permanent && !class->is_reached;
    uint32_t path = found || is_new || leads_to_class ? extend_path(search, node) : 0;
    search->objects_visited += is_new || !class->has_references;
    if (found) {
        found->path = path;
        search->targets_left--;
    }
    if (leads_to_class) {
        class->is_reached = true;
        push(search, mirror_of(class), path, STEP_CLASS_OF, 0);
    }
    if (is_new) {
        follow(search, item.object, class, path);
    }
}

static void push_roots(PathSearch *search, bool threads) {
    for (size_t i = 0; i < BUFFER_COUNT(search->roots, SearchRoot); i++) {
        const SearchRoot *root = BUFFER_ITEMS(search->roots, SearchRoot) + i;
        if (root->is_thread == threads) {
            push(search, heap_root((Address)root->handle), 0, STEP_FROM_ROOT, i);
        }
    }
}

/* Returns whether there is no more to do. */
static bool search_until(PathSearch *search, uint64_t deadline) {
    for (size_t count = 0; queued(search) && search->targets_left; count++) {
        if (count % OBJECTS_BETWEEN_CLOCK_READINGS == 0 && clock_now() >= deadline) {
            return false;
        }
        QueuedObject item = pop(search);
        if (item.step.kind == STEP_SLICE) {
            follow_slice(search, item.object, item.path, item.step.index);
        } else {
            visit(search, item);
        }
    }
    return true;
}

/* A local variable often refers to what a field holds too, and the field is the better answer. So local
 * variables and JNI references begin late. */
void path_search_run(PathSearch *search) {
    guard_begin();
    index_classes(search);
    index_targets(search);
    for (size_t i = 0; i < BUFFER_COUNT(&search->classes->classes, ClassEntry); i++) {
        const ClassEntry *class = class_table_class(search->classes, i);
        push(search, class->is_permanent ? mirror_of(class) : 0, 0, STEP_FROM_CLASS, i);
    }
    push_roots(search, true);
    uint64_t now = clock_now();
    search_until(search, now + (search->deadline - MIN(now, search->deadline)) / 2);
    push_roots(search, false);
    search->is_finished =
        search_until(search, search->deadline) && (!search->targets_left || !search->has_dropped);
    guard_end();
}
