/* Unlike those of the C library, these evaluate each argument once. */
#pragma once

#define MIN(a, b) CHOOSE(a, <, b, __COUNTER__)
#define MAX(a, b) CHOOSE(a, >, b, __COUNTER__)

/* The number keeps the variables of nested calls apart. */
#define CHOOSE(a, order, b, number) CHOOSE_NUMBERED(a, order, b, number)
#define CHOOSE_NUMBERED(a, order, b, number)                                                                   \
    __extension__({                                                                                            \
        __typeof__(1 ? (a) : (b)) left_##number = (a), right_##number = (b);                                   \
        left_##number order right_##number ? left_##number : right_##number;                                   \
    })

/* To a multiple of `unit`. */
static inline unsigned long round_up(unsigned long value, unsigned long unit) {
    return (value + unit - 1) / unit * unit;
}
