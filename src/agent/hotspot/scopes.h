/* A compiled method's debug records: which inlined methods and bytecodes a pc stands for.
 * Safe in a signal handler, and only there is the method sure not to be freed meanwhile. */
#pragma once

#include "agent/hotspot/layout.h"

typedef enum {
    PC_DESC_AT_OR_AFTER,  /* for an interrupted pc: a record describes the code that ends at it */
    PC_DESC_AT_OR_BEFORE, /* for a return address: calls that can't reach a safepoint have no record */
} PcDescChoice;

/* The inlined methods at one pc, from the innermost out. */
typedef struct {
    Address stream, metadata;
    uint32_t next;  /* 0 at the end, or where nothing was recorded */
    int32_t offset; /* of the record, in the code */
    uint32_t span;  /* bytes of code since the record before; set by scopes_at */
} Scopes;

typedef struct {
    Address method;
    int32_t bci; /* -1 on entry */
} Scope;

Scopes scopes_at(Address nmethod, Address pc, PcDescChoice choice);
Scope scopes_next(Scopes *scopes);

/* The records, in the order of their code. The first and the last are empty. */
size_t scopes_record_count(Address nmethod);
Scopes scopes_of_record(Address nmethod, size_t index);

/* Whether they say where Java's variables are, as only the records of safepoints do. */
bool scopes_have_state(Scopes scopes);

/* Reads a number in HotSpot's UNSIGNED5 encoding. */
uint32_t unsigned5(Address *at);
