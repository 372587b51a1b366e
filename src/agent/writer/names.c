#include "agent/writer/names.h"

#include "agent/hotspot/stubs.h"
#include "base/hash.h"

static const char *const notes[] = {
    [NOTE_UNKNOWN_CODE] = "[unknown_code]",
    [NOTE_NO_UNWIND_INFO] = "[no_unwind_info]",
    [NOTE_BAD_INTERPRETED_FRAME] = "[bad_interpreted_frame]",
    [NOTE_BAD_COMPILED_FRAME] = "[bad_compiled_frame]",
    [NOTE_BAD_STUB_FRAME] = "[bad_stub_frame]",
    [NOTE_DEOPTIMIZING] = "[deoptimizing]",
    [NOTE_FROZEN] = "[frozen_frames]",
    [NOTE_NO_JAVA_FRAMES] = "[no_java_frames]",
    [NOTE_THREAD_START] = "[thread_start]",
    [NOTE_UNLOADED] = "[unloaded_method]",
    [NOTE_NO_ANSWER] = "[signal_blocked]",
    [NOTE_NO_HANDLER_STACK] = "[no_handler_stack]",
    [NOTE_MISSED] = "[missed_by_timer]",
    [NOTE_UNKNOWN_HOLDER] = "[holder_unknown]",
    [NOTE_UNLOADED_LIBRARY] = "[unloaded_library]",
};

static uint64_t pack(uint32_t method, uint64_t detail) {
    return method ? detail << 32 | method : 0;
}

/* JFR readers need a class and a descriptor even for native code, and the JDK's reader can take an empty name
 * for null. */
static uint64_t name_routine(Names *names, const char *library, Text name, FrameType type) {
    MethodName method = {.class_name = text_of(library), .name = name, .descriptor = text_of("()L;")};
    return pack(pools_method(&names->pools, &method), type);
}

static uint64_t look_up_routine(Names *names, Frame frame) {
    Buffer *name = &names->description.name;
    bool mangled = false;
    buffer_clear(name);
    if (frame.kind == FRAME_NOTE) {
        return name_routine(names, "jplumb", text_of(notes[frame.note]), FRAME_TYPE_NATIVE);
    }
    if (frame.kind == FRAME_KERNEL) {
        bool known = libraries_name_kernel(&names->libraries, frame.pc, name);
        return name_routine(names, "kernel", known ? buffer_text(name) : text_of("[kernel]"),
                            FRAME_TYPE_KERNEL);
    }
    if (frame.kind == FRAME_STUB) {
        bool known = stub_name(&names->libraries, frame.pc, name);
        return name_routine(names, "libjvm.so", known ? buffer_text(name) : text_of("[unknown_stub]"),
                            FRAME_TYPE_NATIVE);
    }
    const char *library = libraries_name(&names->libraries, frame.pc, name, &mangled);
    if (!library && !names->has_rescanned) {
        names_refresh(names); /* it may have been loaded during this drain */
        names->has_rescanned = true;
        library = libraries_name(&names->libraries, frame.pc, name, &mangled);
    }
    return library
               ? name_routine(names, library, buffer_text(name), mangled ? FRAME_TYPE_CPP : FRAME_TYPE_NATIVE)
               : name_routine(names, "jplumb", text_of("[unknown_function]"), FRAME_TYPE_NATIVE);
}

static PoolFrame routine_frame(Names *names, Frame frame) {
    uint64_t key = hash_word(frame.kind, frame.pc) + frame.kind;
    Table *table = frame.kind == FRAME_NATIVE ? &names->native : &names->other;
    uint64_t known = table_get(table, key);
    if (!known) {
        guard_begin();
        known = look_up_routine(names, frame);
        guard_end();
        if (known) {
            table_put(table, key, known);
        }
    }
    return (PoolFrame){.method = (uint32_t)known, .type = (uint32_t)(known >> 32)};
}

/* A method's lines end with an entry whose bci is NO_BCI. */
static uint64_t read_method(Names *names, Frame frame) {
    const MethodDescription *description = &names->description;
    names->methods_read++;
    if (!method_describe(frame.method, frame.tag, &names->description)) {
        return 0;
    }
    MethodName method = {buffer_text(&description->class_name), buffer_text(&description->name),
                         buffer_text(&description->descriptor), description->modifiers,
                         description->class_modifiers};
    size_t first_line = BUFFER_COUNT(&names->lines, LineStart);
    buffer_append_text(&names->lines, buffer_text(&description->lines));
    buffer_append(&names->lines, &(LineStart){.bci = NO_BCI}, sizeof(LineStart));
    names->pools.failed |= names->lines.failed;
    return names->lines.failed ? 0 : pack(pools_method(&names->pools, &method), first_line);
}

/* Where two entries start at one bytecode the JVM takes the first for that bytecode, and the last after it. */
static uint32_t line_at(const LineStart *lines, uint16_t bci) {
    LineStart best = {0};
    for (; bci != NO_BCI && lines->bci != NO_BCI; lines++) {
        if (lines->bci == bci) {
            return lines->line;
        }
        best = lines->bci < bci && lines->bci >= best.bci ? *lines : best;
    }
    return best.line;
}

static uint64_t look_up_method(Names *names, Frame frame) {
    uint64_t key = hash_word(hash_word(0, frame.method), frame.tag);
    uint64_t known = table_get(&names->java, key);
    if (!known && (known = read_method(names, frame))) {
        table_put(&names->java, key, known);
    }
    return known;
}

const LineStart *names_lines(Names *names, Frame frame) {
    static const LineStart none = {.bci = NO_BCI};
    uint64_t known = look_up_method(names, frame);
    return known ? BUFFER_ITEMS(&names->lines, LineStart) + (known >> 32) : &none;
}

static PoolFrame java_frame(Names *names, Frame frame) {
    static const FrameType types[] = {[FRAME_INTERPRETED] = FRAME_TYPE_INTERPRETED,
                                      [FRAME_C1] = FRAME_TYPE_C1,
                                      [FRAME_C2] = FRAME_TYPE_JIT,
                                      [FRAME_INLINED] = FRAME_TYPE_INLINED};
    uint64_t known = look_up_method(names, frame);
    if (!known) {
        names->saw_unloaded_method = true;
        return routine_frame(names, (Frame){.note = NOTE_UNLOADED, .kind = FRAME_NOTE});
    }
    uint32_t line = line_at(BUFFER_ITEMS(&names->lines, LineStart) + (known >> 32), frame.bci);
    return (PoolFrame){(uint32_t)known, line, frame.bci == NO_BCI ? 0 : frame.bci, types[frame.kind]};
}

void names_tag_libraries(Names *names, Frame *frames, size_t count) {
    for (Frame *frame = frames; frame < frames + count; frame++) {
        frame->tag = frame->kind == FRAME_NATIVE ? libraries_tag(&names->libraries, frame->pc) : frame->tag;
    }
}

static PoolFrame name_frame(Names *names, Frame frame) {
    if (frame.kind == FRAME_NATIVE && frame.tag && frame.tag != libraries_tag(&names->libraries, frame.pc)) {
        frame = (Frame){.note = NOTE_UNLOADED_LIBRARY, .kind = FRAME_NOTE};
    }
    return frame.kind <= FRAME_INLINED ? java_frame(names, frame) : routine_frame(names, frame);
}

uint64_t names_method(Names *names, Frame frame) {
    return pools_method_key(&names->pools, name_frame(names, frame).method);
}

static size_t bytes_held(const Names *names) {
    return pools_remembered_bytes(&names->pools) + table_bytes(&names->java) + table_bytes(&names->other) +
           table_bytes(&names->native) + names->lines.capacity;
}

static uint64_t name_frames(Names *names, const Frame *frames, size_t count, bool truncated) {
    buffer_clear(&names->frames);
    PoolFrame *named = buffer_extend(&names->frames, count * sizeof *named);
    if (!named) {
        names->pools.failed = true;
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        named[i] = name_frame(names, frames[i]);
    }
    return pools_stack(&names->pools, named, count, truncated);
}

uint64_t names_stack(Names *names, const Frame *frames, size_t count, bool truncated) {
    if (bytes_held(names) > names->budget) {
        names_forget(names);
    }
    uint64_t hash = hash_word(hash_bytes(frames, count * sizeof *frames), truncated);
    hash = hash_word(hash_word(hash, names->pools.generation), names->library_changes);
    RecentStack *recent = &names->recent[hash % RECENT_STACKS];
    names->saw_unloaded_method = false;
    if (recent->hash == hash) {
        return recent->key;
    }
    uint64_t key = name_frames(names, frames, count, truncated);
    if (key && !names->saw_unloaded_method) {
        *recent = (RecentStack){hash, key};
    }
    return key;
}

void names_refresh(Names *names) {
    names->has_rescanned = false;
    if (libraries_refresh(&names->libraries)) {
        table_free(&names->native); /* an address may now be another library's */
        names->library_changes++;
    }
}

void names_forget(Names *names) {
    pools_forget(&names->pools);
    table_free(&names->java);
    table_free(&names->other);
    table_free(&names->native);
    buffer_free(&names->lines);
}

void names_free(Names *names) {
    names_forget(names);
    pools_free(&names->pools);
    libraries_free(&names->libraries);
    method_description_free(&names->description);
    buffer_free(&names->frames);
}
