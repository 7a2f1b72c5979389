/* The user's own daemon. */
#pragma once

#include "client/lib/transport.h"

/* Connects to it. When it is not running, starts it, or else fails with ERROR_NOT_FOUND. */
bool launch_connect(Transport *transport, bool may_start, Error *error);
