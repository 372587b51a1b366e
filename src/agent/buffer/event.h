/* The record that carries one sample, of any kind, through a ring to the writer. */
#pragma once

#include <sys/types.h>

#include "agent/hotspot/mounted.h"
#include "agent/walk/frame.h"
#include "base/buffer.h"
#include "kinds/kinds.h"

enum { LONGEST_EVENT_TEXT = 2048 };

/* A text, such as a class's name, follows the frames. */
typedef struct {
    KindId kind;  /* picks the source that writes it to the file */
    uint8_t type; /* for a source that has several sorts of event */
    bool truncated;
    pid_t tid;
    uint32_t slot; /* in the thread table; with OTHER_THREADS the writer looks up `tid` */
    uint32_t frame_count, text_size;
    uint64_t time;       /* by clock_now; for something that has a length, its end */
    uint64_t weight;     /* the amount that it represents, in the unit of its kind's line in the ledger */
    uint64_t payload[5]; /* a struct of the source's own; use the macros below */
    MountedThread mounted;
    Frame frames[];
} Event;

#define EVENT_SET_PAYLOAD(event, value)                                                                        \
    do {                                                                                                       \
        _Static_assert(sizeof(value) <= sizeof((event)->payload), "the payload is too large");                 \
        memcpy((event)->payload, &(value), sizeof(value));                                                     \
    } while (0)

#define EVENT_PAYLOAD(Type, event) (*(Type *)memcpy(&(Type){0}, (event)->payload, sizeof(Type)))

static inline Text event_text(const Event *event) {
    return (Text){(const char *)(event->frames + event->frame_count), event->text_size};
}

static inline size_t event_size(size_t frames, size_t text_size) {
    return sizeof(Event) + frames * sizeof(Frame) + text_size;
}
