/* The part of `model new` that makes a classifier. */
#pragma once

#include "client/cli/command.h"
#include "src/model/dataset.h"

enum { CLASSIFIER_DEFAULT_UNITS = 256 };

extern const Option CLASSIFIER_OPTIONS[];

/* `like` is zeroed without --like. */
bool classifier_is_wanted(const Invocation *call, const Dataset *like);
/* Adds it to a complete model. */
bool classifier_add(const Invocation *call, const Dataset *like, uint64_t seed, Bundle *model, Error *error);
