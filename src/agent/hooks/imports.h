/* A library's import slots: the words that the loader fills with other libraries' functions.
 * Call these from a callback of dl_iterate_phdr, which keeps the library mapped. They allocate nothing. */
#pragma once

#include <link.h>

#include "arch/arch.h"

typedef struct {
    const char *name;
    _Atomic Address *place;
    bool awaits_relocation; /* as when the loader calls an ifunc's resolver, and that calls us */
    bool is_unbound;        /* it still leads to the loader, which binds it at the first call */
    bool is_data; /* a variable that began as the function's address; the library may have changed it */
} ImportSlot;

bool library_contains(const struct dl_phdr_info *library, Address address);

void imports_visit(const struct dl_phdr_info *library, void (*visit)(const ImportSlot *slot, void *state),
                   void *state);

/* Replaces the slot's value unless that has changed, and leaves its page as writable as it was. False if the
 * page can't be written. One thread at a time, and not while another is relocating the library. */
bool import_replace(const ImportSlot *slot, Address expected, Address value, size_t page_size);
