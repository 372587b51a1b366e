/* Finds the inlined method that called an intrinsic's stub, such as that of arraycopy. Such a call has no
 * PcDesc, and the one before it may belong to any code that the compiler has scheduled there. But the checks
 * and moves around the call have the intrinsic's own bytecode position, so we search those. */
#pragma once

#include "agent/hotspot/scopes.h"

/* The scopes for a return address in an nmethod whose callee is a stub. Safe in a signal handler. */
ScopeChain scopes_of_stub_call(Address nmethod, Address pc);
