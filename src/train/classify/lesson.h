/* The gradient of a classifier's cost on a block of examples, by any estimator. */
#pragma once

#include "src/train/classify/showing.h"
#include "src/train/minibatch.h"

typedef struct {
    const Recogniser *recogniser;
    const Examples *examples;
    const Part *parts;
    uint64_t seed, position; /* of the first row, as for shuffled_row */
    size_t shift;
    const Estimator *estimator;
    Sampling sampling;
    size_t burn_in;
    bool control_variate;
    size_t pull_backs;   /* how many steps of linear response lambda takes in */
    bool measures_decay; /* and so sets `pushed`, and `arrived` for one step more than that */
} Lesson;

/* The minibatch borrows the lesson. */
Minibatch lesson_minibatch(const Lesson *lesson, const Network *network, size_t slices, size_t lanes);
