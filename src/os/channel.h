/* Messages between the command and the agent, over a Unix socket: one request, then one reply.
 *
 * A request is an agent string, and may carry the descriptor of the file to write. That is how output gets
 * out of a container without the JVM gaining any other reach. A reply is '+' or '-', then text. */
#pragma once

#include <sys/un.h>

#include "base/buffer.h"

enum { CHANNEL_MOST_BYTES = 32 * 1024, CHANNEL_SUCCESS = '+', CHANNEL_FAILURE = '-' };

/* A socket on which sends and receives time out after so many seconds. */
int channel_socket(int type, int seconds);
void channel_set_timeout(int socket, int seconds);
struct sockaddr_un channel_address(const char *path);

/* Whether the other end runs as our user, or as root. */
bool channel_peer_is_trusted(int socket);

/* `file` is -1 for none. */
bool channel_send(int socket, Text message, int file);

/* Leaves a NUL after the message. Pass NULL for `file` to refuse descriptors. */
bool channel_receive(int socket, Buffer *message, int *file);

/* The prefix of each warning, in the first lines of a successful reply. */
#define CHANNEL_WARNING "warning: "
