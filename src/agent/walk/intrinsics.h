/* A call to an intrinsic's stub, such as that of arraycopy, has no record, and the one before it can be about
 * any code that the compiler has moved there. But the checks and moves around the call have the intrinsic's
 * place. */
#pragma once

#include "agent/hotspot/scopes.h"

/* The record for a return address in a compiled method whose callee is a stub. Safe in a signal handler. */
Scopes scopes_of_stub_call(Address nmethod, Address pc);
