/* An nmethod's debug information: which inlined methods and bytecodes a pc stands for. A sorted array of
 * PcDescs maps offsets in the code to chains of ScopeDescs, one for each level of inlining.
 *
 * Safe in a signal handler. Only while the nmethod is on the caller's own stack is it sure not to be freed
 * meanwhile. */
#pragma once

#include "agent/hotspot/layout.h"

typedef enum {
    PC_DESC_AT_OR_AFTER,  /* for an interrupted pc: a PcDesc describes the code that ends at it */
    PC_DESC_AT_OR_BEFORE, /* for a return address: a leaf call has no PcDesc of its own */
} PcDescChoice;

/* A PcDesc, and a cursor over its ScopeDescs, from the innermost method out. */
typedef struct {
    Address stream, metadata;
    uint32_t next;  /* the next ScopeDesc's offset in `stream`; 0 if there is none */
    int32_t offset; /* of the PcDesc, in the code */
    uint32_t span;  /* bytes of code since the previous PcDesc; set by scopes_at */
} ScopeChain;

typedef struct {
    Address method;
    int32_t bci; /* -1 on entry */
} ScopeDesc;

ScopeChain scopes_at(Address nmethod, Address pc, PcDescChoice choice);
ScopeDesc scopes_next(ScopeChain *scopes);

/* The PcDescs by index, in the order of their code. The first and the last are sentinels. */
size_t pc_desc_count(Address nmethod);
ScopeChain scopes_of_pc_desc(Address nmethod, size_t index);

/* Whether they locate any local, expression or monitor, as only the scopes of safepoints do. */
bool scopes_have_jvm_state(ScopeChain scopes);

/* Reads a number in HotSpot's UNSIGNED5 encoding. */
uint32_t unsigned5(Address *at);
