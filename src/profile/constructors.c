#include "profile/constructors.h"

/* Writers differ on whether packages have dots or slashes. This gives slashes. */
static Text read_class_name(const Row *row, int position, Buffer *out) {
    Row class;
    row_follow(row, position, &class);
    buffer_clear(out);
    row_text(&class, row_find(&class, "name"), out);
    for (size_t i = 0; i < out->size; i++) {
        out->data[i] = out->data[i] == '.' ? '/' : out->data[i];
    }
    return buffer_text(out);
}

/* From the top, the stack has the recorder's own frames if any, the superclasses' constructors, and one or more
 * of the class's own. A constructor below those belongs to the code that made the object, and stays. */
ConstructorFrames constructors_find(const Row *stack, const EventRule *rule, const Row *event, int leaf_class) {
    ConstructorFrames found = {0};
    Buffer leaf = {0}, owner = {0}, name = {0};
    const Type *type;
    uint64_t count, constructors = 0;
    Row frame, method;
    read_class_name(event, leaf_class, &leaf);
    Cursor in = row_array(stack, row_find(stack, "frames"), &count, &type);
    for (uint64_t depth = 1; depth <= count && row_read(&frame, stack->chunk, type, &in); depth++) {
        row_follow(&frame, row_find(&frame, "method"), &method);
        Text class = read_class_name(&method, row_find(&method, "type|class"), &owner);
        if (!constructors &&
            (text_starts_with(class, "jdk/jfr/") || text_starts_with(class, "jdk/internal/event/"))) {
            continue;
        }
        buffer_clear(&name);
        row_text(&method, row_find(&method, "name"), &name);
        bool is_own = text_compare(class, buffer_text(&leaf)) == 0;
        found.failed |= leaf.failed || owner.failed || name.failed;
        if (!text_is(buffer_text(&name), "<init>") || (found.dropped && !is_own)) {
            break;
        }
        if (constructors++ == 0 && rule->duplicate_in_constructor_of) {
            found.is_duplicate = text_is(class, rule->duplicate_in_constructor_of);
        }
        found.dropped = is_own && rule->drops_constructors ? depth : found.dropped;
    }
    buffer_free(&leaf);
    buffer_free(&owner);
    buffer_free(&name);
    return found;
}
