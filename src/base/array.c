#include "src/base/array.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static const struct {
    size_t size;
    const char *name;
} TYPES[] = {
    [ARRAY_F64] = {8, "float64"}, [ARRAY_F32] = {4, "float32"}, [ARRAY_I64] = {8, "int64"},
    [ARRAY_I32] = {4, "int32"},   [ARRAY_U8] = {1, "uint8"},    [ARRAY_TEXT] = {1, "text"},
};

size_t array_type_size(ArrayType type)
{
    return (size_t)type < sizeof TYPES / sizeof *TYPES ? TYPES[type].size : 0;
}

/* SIZE_MAX on overflow. */
static size_t shape_product(Shape shape, size_t product)
{
    for (size_t axis = 0; axis < shape.rank; axis++)
        if (__builtin_mul_overflow(product, shape.size[axis], &product))
            return SIZE_MAX;
    return product;
}

size_t array_length(const Array *array)
{
    return shape_product(array->shape, 1);
}

static bool holds_its_texts(const Array *array)
{
    const utf8proc_uint8_t *text = array->data;
    size_t count = 0;
    for (size_t at = 0; at < array->bytes;) {
        utf8proc_int32_t character = text[at];
        utf8proc_ssize_t length =
            character < 0x80 ? 1
                             : utf8proc_iterate(text + at, (utf8proc_ssize_t)(array->bytes - at), &character);
        if (length < 0)
            return false;
        count += character == 0;
        at += (size_t)length;
    }
    return count == array_length(array) && (!array->bytes || !text[array->bytes - 1]);
}

static bool check_array(const Array *array, Error *error)
{
    if (!array_type_size(array->type) || array->shape.rank > ARRAY_MAX_RANK)
        return fail(error, ERROR_INPUT, "array '%s' has an unknown type or too many axes", array->name);
    if (array->type == ARRAY_TEXT)
        return holds_its_texts(array) ||
               fail(error, ERROR_INPUT, "array '%s' does not hold %zu UTF-8 strings, each closed by a NUL",
                    array->name, array_length(array));
    size_t needed = shape_product(array->shape, array_type_size(array->type));
    return needed == array->bytes ||
           fail(error, ERROR_INPUT, "array '%s' has %zu bytes, but its shape needs %zu", array->name,
                array->bytes, needed);
}

bool bundle_adopt(Bundle *bundle, Array array, Error *error)
{
    bool fits = bundle->count < BUNDLE_MAX_ARRAYS || bundle_find(bundle, array.name) ||
                fail(error, ERROR_LIMIT, "more than %d arrays", BUNDLE_MAX_ARRAYS);
    if (!fits || !check_array(&array, error)) {
        free(array.data);
        return false;
    }
    bundle_remove(bundle, array.name);
    bundle->arrays[bundle->count++] = array;
    return true;
}

static bool allocate(Array *array, const char *name, Error *error)
{
    if (snprintf(array->name, sizeof array->name, "%s", name) > ARRAY_MAX_NAME)
        return fail(error, ERROR_LIMIT, "the array name '%s' is over %d bytes", name, ARRAY_MAX_NAME);
    if (array->bytes > ARRAY_MAX_BYTES)
        return fail(error, ERROR_LIMIT, "array '%s' is over the limit of %zu GiB", name,
                    ARRAY_MAX_BYTES >> 30);
    array->data = calloc(array->bytes + 1, 1);
    return array->data || fail_memory(error);
}

void *bundle_add(Bundle *bundle, const char *name, ArrayType type, Shape shape, Error *error)
{
    Array array = {.type = type, .shape = shape, .bytes = shape_product(shape, array_type_size(type))};
    return allocate(&array, name, error) && bundle_adopt(bundle, array, error) ? array.data : NULL;
}

static bool add_bytes(Bundle *bundle, const char *name, Array array, const void *bytes, Error *error)
{
    if (!allocate(&array, name, error))
        return false;
    if (array.bytes)
        memcpy(array.data, bytes, array.bytes);
    return bundle_adopt(bundle, array, error);
}

bool bundle_add_copy(Bundle *bundle, const char *name, ArrayType type, Shape shape, const void *elements,
                     Error *error)
{
    Array array = {.type = type, .shape = shape, .bytes = shape_product(shape, array_type_size(type))};
    return add_bytes(bundle, name, array, elements, error);
}

bool bundle_add_texts(Bundle *bundle, const char *name, Shape shape, const char *const *texts, Error *error)
{
    Array array = {.type = ARRAY_TEXT, .shape = shape};
    size_t count = array_length(&array);
    for (size_t i = 0; i < count; i++)
        array.bytes += strlen(texts[i]) + 1;
    if (!allocate(&array, name, error))
        return false;
    char *end = array.data;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, texts[i]) + 1;
    return bundle_adopt(bundle, array, error);
}

bool bundle_copy_array(Bundle *bundle, const Array *array, Error *error)
{
    return add_bytes(bundle, array->name, *array, array->data, error);
}

bool bundle_copy(Bundle *bundle, const Bundle *from, Error *error)
{
    for (const Array *array = from->arrays; array < from->arrays + from->count; array++)
        if (!bundle_copy_array(bundle, array, error))
            return false;
    return true;
}

const Array *bundle_find(const Bundle *bundle, const char *name)
{
    for (size_t i = 0; bundle && i < bundle->count; i++)
        if (!strcmp(bundle->arrays[i].name, name))
            return &bundle->arrays[i];
    return NULL;
}

typedef struct {
    char text[ARRAY_MAX_RANK * 24];
} ShapeText;

static ShapeText shape_text(Shape shape)
{
    ShapeText out = {"1"};
    for (size_t axis = 0, at = 0; axis < shape.rank; axis++)
        at +=
            (size_t)snprintf(out.text + at, sizeof out.text - at, axis ? " by %zu" : "%zu", shape.size[axis]);
    return out;
}

void *bundle_expect(const Bundle *bundle, const char *name, ArrayType type, Shape shape, Error *error)
{
    const Array *array = bundle_find(bundle, name);
    if (!array)
        error_set(error, ERROR_INPUT, "there is no array '%s'", name);
    else if (array->type != type)
        error_set(error, ERROR_INPUT, "'%s' is %s, but must be %s", name, TYPES[array->type].name,
                  TYPES[type].name);
    else if (array->shape.rank != shape.rank ||
             memcmp(array->shape.size, shape.size, shape.rank * sizeof *shape.size) != 0)
        error_set(error, ERROR_INPUT, "'%s' has %s values on %zu axes, but needs %s on %zu", name,
                  shape_text(array->shape).text, array->shape.rank, shape_text(shape).text, shape.rank);
    else
        return array->data;
    return NULL;
}

size_t bundle_bytes(const Bundle *bundle)
{
    size_t bytes = 0;
    for (size_t i = 0; bundle && i < bundle->count; i++)
        bytes += bundle->arrays[i].bytes;
    return bytes;
}

void bundle_remove(Bundle *bundle, const char *name)
{
    const Array *array = bundle_find(bundle, name);
    if (!array)
        return;
    size_t index = (size_t)(array - bundle->arrays);
    free(array->data);
    memmove(bundle->arrays + index, array + 1, (--bundle->count - index) * sizeof *array);
}

void bundle_free(Bundle *bundle)
{
    while (bundle->count)
        free(bundle->arrays[--bundle->count].data);
}
