/* What the daemon and the first rank say to each other, through the launcher's standard input and output.
 * Those are all that they are sure to share. The launcher may print there too, so frames are marked and
 * summed. Both ends are the same build, and one thread at a time uses a link. */
#pragma once

#include "proto/wire/chunks.h"

#include <jansson.h>

typedef enum {
    /* Parts of bundles. */
    FRAME_MODEL, /* either way */
    FRAME_COST,
    FRAME_ALONG,
    FRAME_DATA,
    FRAME_TEST,
    FRAME_CHECKPOINT, /* either way */
    FRAME_RESULT,

    /* From the daemon. */
    FRAME_ORDER, /* JSON: request, kernel, threads and any seconds_left; it ends the input */
    FRAME_CHECKPOINT_DUE,
    FRAME_CHECKPOINT_AND_STOP,

    /* From the first rank. */
    FRAME_HELLO,   /* JSON: version and ranks */
    FRAME_STARTED, /* the job's clock has begun */
    FRAME_PROGRESS,
    FRAME_POINTS,
    FRAME_CHECKPOINT_END,
    FRAME_SUMMARY, /* JSON; it ends the result */
    FRAME_FAILURE, /* an Error */
} FrameKind;

enum { INPUT_BUNDLES = FRAME_CHECKPOINT + 1, OUTPUT_BUNDLES = FRAME_RESULT + 1, PHASE_BYTES = 32 };

typedef struct {
    char phase[PHASE_BYTES];
    double fraction, error;
    uint64_t steps;
} ProgressFrame;

typedef struct {
    FrameKind kind;
    size_t size;
    void *data; /* a received frame's lasts until the next */
} Frame;

typedef struct Link Link;

/* Zeroed but for the descriptors, and the calls if they are wanted, to start. */
struct Link {
    int from, to;
    /* Asked before each read or write, and often while one must wait, which needs descriptors that do not
     * block. It may end the wait with an error. */
    bool (*goes_on)(Link *link, bool idle, Error *error);
    /* Gets what came between frames. */
    void (*stray)(Link *link, const char *text, size_t size);
    void *received;
};

bool link_send(Link *link, FrameKind kind, const void *data, size_t size, Error *error);
/* Takes the value, which may be NULL after a failed json_pack. */
bool link_send_json(Link *link, FrameKind kind, json_t *value, Error *error);
/* Sends nothing for a bundle that is NULL or empty. */
bool link_send_bundle(Link *link, FrameKind kind, const Bundle *bundle, Error *error);
bool link_receive(Link *link, Frame *frame, Error *error);
/* Leaves the descriptors open. */
void link_free(Link *link);

json_t *frame_json(const Frame *frame, Error *error);
bool frame_read_part(const Frame *frame, ChunkReader *reader, Error *error);
