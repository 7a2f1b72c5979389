#include "proto/wire/address.h"
#include "proto/wire/chunks.h"
#include "proto/wire/grpc.h"
#include "proto/wire/message.h"

#include <criterion/criterion.h>
#include <math.h>
#include <sys/param.h>

Test(wire, messages_come_whole_however_they_are_cut)
{
    static const uint8_t STREAM[] = "\0\0\0\0\3abc"
                                    "\0\0\0\0\0"
                                    "\0\0\0\0\7defghij";
    for (size_t piece = 1; piece < sizeof STREAM; piece++) {
        GrpcReader reader = {.limit = 7};
        char seen[32] = "", *end = seen;
        for (size_t at = 0; at < sizeof STREAM - 1; at += piece) {
            const uint8_t *data = STREAM + at;
            for (size_t length = MIN(piece, sizeof STREAM - 1 - at); length;)
                if (grpc_read(&reader, &data, &length, &(Error){0}) == GRPC_READ_MESSAGE)
                    end = stpcpy(mempcpy(end, reader.body, reader.size), "|");
        }
        cr_expect_str_eq(seen, "abc||defghij|");
        grpc_reader_free(&reader);
    }
}

Test(wire, headers_follow_the_grpc_rules)
{
    Error sent = {ERROR_INPUT, " β is 100% wrong "}, received;
    GrpcMessage header = grpc_message_encode(&sent);
    cr_expect_str_eq(header.text, "%20%CE%B2 is 100%25 wrong%20");
    grpc_message_decode(&received, GRPC_INVALID_ARGUMENT, header.text);
    cr_expect(received.kind == ERROR_INPUT && !strcmp(received.message, sent.message));
    cr_expect_eq(grpc_timeout_decode("2M"), 120);
    cr_expect_float_eq(grpc_timeout_decode("99999999u"), 99.999999, 1e-9);
    cr_expect(isnan(grpc_timeout_decode("5")) && isnan(grpc_timeout_decode("-5S")) &&
              isnan(grpc_timeout_decode("123456789S")));
}

Test(wire, json_survives_the_wire_and_a_given_zero_stays_given)
{
    json_t *json =
        json_loads("{\"cost\": \"β\", \"seed\": 0, \"relative_error\": 0.0, \"keep\": true, \"priority\": -2,"
                   " \"network\": {\"weights\": [0.1, null], \"source\": [3], \"names\": [\"a\", \"\"]}}",
                   0, NULL);
    Error error;
    ProtobufCMessage *sent = message_from_json(&little__v1__job_request__descriptor, json, &error);
    size_t size = 0;
    uint8_t *bytes = grpc_pack(sent, &size);
    ProtobufCMessage *received =
        message_unpack(sent->descriptor, bytes + GRPC_PREFIX_BYTES, size - GRPC_PREFIX_BYTES, &error);
    json_t *back = message_to_json(received, FIELDS_GIVEN);
    cr_expect(json_equal(back, json));

    json_array_append_new(json_object_get(json_object_get(json, "network"), "names"), json_integer(1));
    cr_expect_null(message_from_json(sent->descriptor, json, &error));
    cr_expect(strstr(error.message, "'names'"));
    message_free(sent);
    message_free(received);
    json_decref(json);
    json_decref(back);
    free(bytes);
}

Test(wire, bundles_survive_chunking_at_every_boundary)
{
    for (size_t size = CHUNKS_PART_BYTES - 1; size <= CHUNKS_PART_BYTES + 1; size++) {
        Bundle sent = {0}, received = {0};
        Error error;
        uint8_t *bytes = bundle_add(&sent, "bytes", ARRAY_U8, VECTOR(size), &error);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)(i % 251);
        bundle_add(&sent, "empty", ARRAY_F64, MATRIX(0, 3), &error);
        bundle_add_texts(&sent, "names", VECTOR(2), (const char *[]){"a", "β"}, &error);
        ChunkWriter writer = {.bundle = &sent};
        ChunkReader reader = {.bundle = &received};
        for (size_t count; (count = chunks_write(&writer));)
            cr_assert(chunks_read(&reader, writer.list, count, &error), "%s", error.message);
        cr_assert(chunks_finish(&reader, &error) && received.count == sent.count);
        for (size_t i = 0; i < sent.count; i++) {
            cr_expect_arr_eq(&received.arrays[i], &sent.arrays[i], offsetof(Array, type));
            cr_expect_not_null(bundle_expect(&received, sent.arrays[i].name, sent.arrays[i].type,
                                             sent.arrays[i].shape, &error));
            cr_expect(!memcmp(received.arrays[i].data, sent.arrays[i].data, sent.arrays[i].bytes));
        }
        bundle_free(&sent);
        bundle_free(&received);
    }
}

Test(wire, addresses)
{
    HostPort parts;
    Error error;
    cr_expect(address_split(&parts, "[::1]:80", &error) && !strcmp(parts.host, "::1") &&
              !strcmp(parts.port, "80"));
    const char *wrong[] = {"host", ":80", "host:", "host:-1", "host:65536", "host:80x"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        cr_expect_not(address_split(&parts, wrong[i], &error), "%s", wrong[i]);
}
