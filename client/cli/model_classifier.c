#include "client/cli/model_classifier.h"

#include "src/train/classify/classifier.h"

#include <ctype.h>
#include <string.h>

enum { LARGEST_COUNT = 1 << 24 };

const Option CLASSIFIER_OPTIONS[] = {
    {"inputs", OPTION_TEXT, "M", "Make a classifier of M inputs, or of images such as 28x28 or 32x32x3",
     NULL},
    {"classes", OPTION_INTEGER, "C", "Its number of classes", NULL},
    {"readout", OPTION_CHOICE, "softmax|units",
     "Read all units (the default), or make the last C the classes", NULL},
    {"window", OPTION_INTEGER, "K", "Let each unit see only a square of K by K pixels", NULL},
    {"stride", OPTION_INTEGER, "S", "The spacing of those squares (default K/2)", NULL},
    {"shared", OPTION_FLAG, NULL, "Give every square the same input weights, as in a convolution", NULL},
    {"feedforward", OPTION_FLAG, NULL, "Leave out the weights between units", NULL},
    {0},
};

bool classifier_is_wanted(const Invocation *call, const Dataset *like)
{
    bool wanted = like->labels && !like->on_off;
    for (const Option *option = CLASSIFIER_OPTIONS; option->name; option++)
        wanted |= option_given(call, option->name);
    return wanted;
}

static bool read_shape(const char *text, size_t sides[3], Error *error)
{
    size_t count = 0;
    for (const char *next = text; count < 3 && isdigit((unsigned char)*next);) {
        char *end = NULL;
        sides[count] = strtoull(next, &end, 10);
        if (!sides[count] || sides[count++] > LARGEST_COUNT)
            break;
        if (!*end)
            return true;
        next = end + (*end == 'x');
    }
    return fail(error, ERROR_INPUT, "--inputs is a number such as 784, or a shape such as 28x28, not '%s'",
                text);
}

static bool read_count(const Invocation *call, const char *option, size_t *count, Error *error)
{
    int64_t given = option_integer(call, option, (int64_t)*count);
    *count = (size_t)given;
    return !option_given(call, option) || (given > 0 && given <= LARGEST_COUNT) ||
           fail(error, ERROR_INPUT, "--%s must be from 1 to %d", option, LARGEST_COUNT);
}

static bool read_design(const Invocation *call, const Dataset *like, ClassifierDesign *design, Error *error)
{
    const char *inputs = option_text(call, "inputs"), *readout = option_text(call, "readout");
    size_t sides[3] = {like->columns, 1, 1};
    for (size_t axis = 0; !inputs && axis < like->image_rank && axis < 3; axis++)
        sides[axis] = (size_t)like->image_shape[axis];
    if (inputs && !read_shape(inputs, sides, error))
        return false;
    *design = (ClassifierDesign){sides[0],
                                 sides[1],
                                 sides[2],
                                 like->labels ? like->classes : 0,
                                 .class_units = readout && !strcmp(readout, "units"),
                                 .shared = option_given(call, "shared")};
    if (!read_count(call, "classes", &design->classes, error) ||
        !read_count(call, "window", &design->window, error))
        return false;
    if (!design->height || !design->classes)
        return fail(error, ERROR_INPUT,
                    "a classifier needs --inputs M and --classes C, or --like DATA with labels");
    if (option_given(call, "stride") && !design->window)
        return fail(error, ERROR_INPUT, "--stride needs --window");
    design->stride = (design->window + 1) / 2;
    return read_count(call, "stride", &design->stride, error);
}

static bool remove_edges(Bundle *model, Error *error)
{
    bundle_remove(model, "weights");
    return bundle_add(model, "source", ARRAY_I32, VECTOR(0), error) &&
           bundle_add(model, "target", ARRAY_I32, VECTOR(0), error) &&
           bundle_add(model, "weight", ARRAY_F64, VECTOR(0), error);
}

bool classifier_add(const Invocation *call, const Dataset *like, uint64_t seed, Bundle *model, Error *error)
{
    ClassifierDesign design;
    bool feedforward = option_given(call, "feedforward");
    if (!read_design(call, like, &design, error))
        return false;
    if (feedforward && option_given(call, "family"))
        return fail(error, ERROR_INPUT, "--feedforward leaves no weights for --family to draw");
    design.seed = seed;
    return (!feedforward || remove_edges(model, error)) && classifier_draw(&design, model, error);
}
