#include "os/channel.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/libc.h"

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} DescriptorMessage;

void channel_set_timeout(int socket, int seconds) {
    struct timeval timeout = {.tv_sec = seconds};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

int channel_socket(int type, int seconds) {
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        channel_set_timeout(fd, seconds);
    }
    return fd;
}

bool channel_peer_is_trusted(int socket) {
    struct ucred peer;
    errno = EPERM;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

struct sockaddr_un channel_address(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    return address;
}

bool channel_send(int socket, Text text, int file) {
    struct iovec bytes = {(void *)text.data, text.size};
    struct msghdr message = {.msg_iov = &bytes, .msg_iovlen = 1};
    DescriptorMessage control = {.space = {0}};
    if (file >= 0) {
        control.header = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), &file, sizeof file);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == (ssize_t)text.size;
}

bool channel_receive(int socket, Buffer *text, int *file) {
    if (!buffer_reserve(text, CHANNEL_MOST_BYTES + 1)) {
        return false;
    }
    struct iovec bytes = {text->data, CHANNEL_MOST_BYTES};
    DescriptorMessage control = {.space = {0}};
    struct msghdr message = {.msg_iov = &bytes,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = file ? sizeof control : 0};
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (size <= 0) {
        return false;
    }
    if (file && control.header.cmsg_type == SCM_RIGHTS) {
        memcpy(file, CMSG_DATA(&control.header), sizeof *file);
    }
    text->size = (size_t)size;
    text->data[size] = '\0';
    return true;
}
