/* What makes a model a classifier: a checked view of its arrays, whose names all start with `classifier_`.
 * An input x adds input . (x - centre) scale to each unit's bias, for as long as it is shown.
 *
 *   input          float64, units by the inputs that each one sees
 *   inputs         int32, a single value: how many there are in all
 *   windows        int32, one row of input numbers for each window. The units share the windows out in equal
 *                  runs. Absent when every unit sees every input
 *   shared         uint8, a single value. Where it is there, every window has the first one's input weights
 *   classes        int32, a single value
 *   readout        float64, classes by units, and
 *   readout_bias   float64, one a class. A class's logit counts +1/2 for a unit that is on and -1/2 for one
 *                  that is off. Both are absent when the classes are the network's last units
 *   burn_in        int32, a single value: the steps that the last training found a chain needs to settle
 *   centre, scale  float64, one an input. The first training takes them from its data, and likewise
 *   image_shape (int32), input_names and class_names, where the data has them, and
 *   coding         text, a single value, where the data is on and off states: the numbers that stood for them
 */
#pragma once

#include "src/model/model.h"

typedef struct {
    size_t units, inputs, classes, burn_in;
    size_t seen;         /* inputs a unit */
    size_t window_count; /* 1 without windows */
    const int32_t *windows;
    bool shared;
    const double *input, *readout, *readout_bias, *centre, *scale;
    const char *coding;             /* or NULL */
    const int32_t *image_shape;     /* its height and width; or NULL */
    Names input_names, class_names; /* with a count of 0 where absent */
} Classifier;

/* The classifier borrows the model's arrays. */
bool classifier_open(Classifier *classifier, const Bundle *model, size_t units, Error *error);
/* The same, for one that has been trained and so knows how to scale its inputs. */
bool classifier_open_trained(Classifier *classifier, const Bundle *model, size_t units, Error *error);
void classifier_close(Classifier *classifier);

/* The units of a window are its first up to the next one's first. */
static inline size_t window_first_unit(const Classifier *classifier, size_t window)
{
    return window * classifier->units / classifier->window_count;
}

/* The rows of the input weights that are not copies. */
static inline size_t distinct_input_rows(const Classifier *classifier)
{
    return classifier->shared ? window_first_unit(classifier, 1) : classifier->units;
}

typedef struct {
    size_t height, width, channels; /* of the inputs; an input that is no image is one row */
    size_t classes;
    bool class_units;      /* in place of a softmax read-out */
    size_t window, stride; /* the side of the square that a unit sees, or 0 for all; and their spacing */
    bool shared;
    uint64_t seed;
} ClassifierDesign;

/* Adds an untrained classifier to a complete model. */
bool classifier_draw(const ClassifierDesign *design, Bundle *model, Error *error);
/* The deviation of untrained input weights, as they act on the field. */
double classifier_input_spread(double seen, double inputs);
