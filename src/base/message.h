/* A line of text that is held by value, so that it can be returned and needs no freeing. A zeroed Message is
 * empty, and text that does not fit is cut. For the reason why something failed, use an Error. */
#pragma once

#include "base/error.h"

typedef Error Message;

#define message_set error_set
