/* Any message, by its descriptor: checked unpacking, and JSON under the fields' own names. */
#pragma once

#include "src/base/error.h"

#include <jansson.h>
#include <protobuf-c/protobuf-c.h>

/* Refuses what protobuf-c lets through: text that is not UTF-8 or holds a NUL, unknown enum values, and
 * a message that swells far past its size. Returns NULL or a message for message_free. */
void *message_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size, Error *error);

/* Ignores keys that the type lacks, and refuses a value of the wrong type. Null is NaN for a double and
 * absent for the rest. Returns NULL or a message for message_free. */
void *message_from_json(const ProtobufCMessageDescriptor *type, const json_t *object, Error *error);

/* Frees all that the message points to, so take out whatever was lent to it first. NULL is fine. */
void message_free(void *message);

typedef enum {
    FIELDS_GIVEN, /* leaves out those that are zero or empty, unless they stand in a oneof */
    FIELDS_ALL,   /* leaves out only the messages and oneofs that are absent */
} Fields;

/* A double that is not finite becomes null, and an enum its name; bytes are left out. NULL without memory. */
json_t *message_to_json(const ProtobufCMessage *message, Fields fields);
