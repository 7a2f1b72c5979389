/* Hands a client's bytes to nghttp2, less the resets of streams that it never opened. gRPC's C core, as of
 * 1.51, sends one when a deadline passes just before a call's headers leave. nghttp2 would answer by closing
 * the connection, and so end all the client's other calls. */
#pragma once

#include <nghttp2/nghttp2.h>
#include <stdbool.h>

enum { FRAME_HEAD_BYTES = 9 };

typedef struct {
    size_t passing; /* bytes before the next frame's head; at first NGHTTP2_CLIENT_MAGIC_LEN */
    uint8_t head[FRAME_HEAD_BYTES];
    size_t head_size;
    uint32_t last_opened;
} Frames;

/* False when the connection must close. */
bool frames_receive(Frames *frames, nghttp2_session *session, const uint8_t *bytes, size_t size);
