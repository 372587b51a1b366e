#include "agent/hotspot/operation_log.h"

#include <stdio.h>

#include "os/clock.h"

/* An EventLogBase ends with these fields, after a Mutex whose size varies. */
enum { LENGTH = 0, INDEX = 4, COUNT = 8, RECORDS = 16, LARGEST_HEADER_OFFSET = 512 };
enum { LONGEST_LOG = 1 << 20 };

/* A record has a timestamp, a thread, a pointer to its own text, and that text. */
enum { TEXT_POINTER = 16, TEXT = 24, TEXT_SIZE = 256 };

static bool is_header(Address header) {
    uint32_t length = load_u32(header + LENGTH);
    Address records = load_pointer(header, RECORDS);
    return length && length <= LONGEST_LOG && load_u32(header + INDEX) < length &&
           load_u32(header + COUNT) <= length && load_pointer(records, TEXT_POINTER) == records + TEXT;
}

OperationLog operation_log_find(Libraries *libraries) {
    Address variable = libraries_variable(libraries, vm.some_function, vm.operation_log);
    Address zero = variable ? libraries_variable(libraries, vm.some_function, "_ZL18initial_time_count") : 0;
    Address log = zero ? load_pointer(variable, 0) : 0;
    for (Address header = log; log && header < log + LARGEST_HEADER_OFFSET; header += WORD) {
        if (is_header(header) && load_word(zero) <= clock_now()) {
            return (OperationLog){header, TEXT + TEXT_SIZE, load_word(zero)};
        }
    }
    return (OperationLog){0};
}

static Address record_before(const OperationLog *log, uint32_t index, uint32_t steps) {
    uint32_t length = load_u32(log->header + LENGTH);
    return load_word(log->header + RECORDS) + (length ? (index + length - steps) % length : 0) * log->stride;
}

static uint64_t time_of(const OperationLog *log, Address record) {
    double seconds;
    memcpy(&seconds, &(Address){load_word(record)}, sizeof seconds);
    return seconds > 0 && seconds < 1e10 ? log->vm_zero + (uint64_t)(seconds * 1e9) : 0;
}

uint64_t operation_log_version(const OperationLog *log) {
    return log->header ? time_of(log, record_before(log, load_u32(log->header + INDEX), 1)) : 0;
}

/* Takes "Executing [safepoint ]VM operation: NAME[ (CAUSE)][ done]". Before JDK 21 the lines do not say which
 * operations need no safepoint, and those are the handshakes. */
static bool parse(char *line, VmOperation *operation, bool *is_done) {
    static const char plain[] = "Executing VM operation: ", marked[] = "Executing safepoint VM operation: ";
    size_t name = text_starts_with(text_of(line), plain)    ? strlen(plain)
                  : text_starts_with(text_of(line), marked) ? strlen(marked)
                                                            : 0;
    if (!name || text_starts_with(text_of(line + name), "Handshake")) {
        return false;
    }
    *is_done = text_ends_with(text_of(line), " done");
    line[strlen(line) - (*is_done ? strlen(" done") : 0)] = '\0';
    const char *cause = strstr(line + name, " (");
    snprintf(operation->name, sizeof operation->name, "%.*s", (int)strcspn(line + name, " "), line + name);
    snprintf(operation->cause, sizeof operation->cause, "%.*s", cause ? (int)strlen(cause + 2) - 1 : 0,
             cause ? cause + 2 : "");
    return true;
}

/* The JVM takes a record, then sets its time, and then its text. So the newest can have an old time, and is
 * skipped, or an old text, which can only make an operation seem to be in progress for a moment. */
void operation_log_read(const OperationLog *log, uint64_t since,
                        void (*visit)(void *state, const VmOperation *operation), void *state) {
    if (!log->header) {
        return;
    }
    guard_begin();
    uint32_t index = load_u32(log->header + INDEX), count = load_u32(log->header + COUNT), steps = 1;
    while (steps < count && time_of(log, record_before(log, index, steps + 1)) > since) {
        steps++;
    }
    VmOperation open = {0}, next;
    for (uint64_t reached = since; count && steps > 0; steps--) {
        Address record = record_before(log, index, steps);
        uint64_t time = time_of(log, record);
        char line[160];
        bool is_done;
        guard_copy_string(line, record + TEXT, sizeof line);
        guard_forget_copies();
        if (time <= reached || time != time_of(log, record) || !parse(line, &next, &is_done)) {
            continue;
        }
        if (steps > 1 && time > time_of(log, record_before(log, index, steps - 1)) &&
            time_of(log, record_before(log, index, steps - 1)) > since) {
            continue; /* the ring has come round while we read it */
        }
        reached = time;
        if (!is_done) {
            open = next;
            open.start = time;
            open.end = 0;
        } else if (open.start) {
            open.end = time;
            if (strcmp(open.name, next.name) == 0) {
                visit(state, &open);
            }
            open.start = 0;
        }
    }
    guard_end();
    if (open.start) {
        visit(state, &open);
    }
}
