#include "server/rpc/frames.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/param.h>

enum { TYPE_AT = 3, STREAM_AT = 5, IGNORED_TYPE = 0xff };

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return ntohl(word);
}

static bool receive_head(Frames *frames, nghttp2_session *session)
{
    uint32_t stream = word_at(frames->head + STREAM_AT) & INT32_MAX;
    if (frames->head[TYPE_AT] == NGHTTP2_HEADERS)
        frames->last_opened = MAX(frames->last_opened, stream);
    if (frames->head[TYPE_AT] == NGHTTP2_RST_STREAM && stream > frames->last_opened)
        frames->head[TYPE_AT] = IGNORED_TYPE;
    frames->passing = word_at(frames->head) >> 8;
    frames->head_size = 0;
    return nghttp2_session_mem_recv(session, frames->head, FRAME_HEAD_BYTES) >= 0;
}

bool frames_receive(Frames *frames, nghttp2_session *session, const uint8_t *bytes, size_t size)
{
    bool sound = true;
    for (size_t count = 0; sound && size; bytes += count, size -= count) {
        count = MIN(size, frames->passing ?: FRAME_HEAD_BYTES - frames->head_size);
        if (frames->passing) {
            frames->passing -= count;
            sound = nghttp2_session_mem_recv(session, bytes, count) >= 0;
        } else {
            memcpy(frames->head + frames->head_size, bytes, count);
            sound = (frames->head_size += count) < FRAME_HEAD_BYTES || receive_head(frames, session);
        }
    }
    return sound;
}
