/* Steering: the objective is the long-run mean of the user's cost. */
#include "src/train/tracker.h"

#include <stdlib.h>

enum { DEFAULT_ITERATIONS = 400 };

static bool plan(Training *training, Error *error)
{
    training_default_rate(training, 0.05, 0.2);
    training_share_pace(training, 16);
    /* A parameter that hardly matters should not be among those that moved most. */
    training->recipe.descent.damping = 0.3;
    return tracker_plan(training, DEFAULT_ITERATIONS, error);
}

static bool open_goal(Training *training, Error *error)
{
    training->own = calloc(1, sizeof(Tracker));
    return training->own ? tracker_open(training->own, training, error) : fail_memory(error);
}

static RoundEnd measure(Training *training, Reading *reading, Error *error)
{
    RoundEnd end = tracker_tune(training->own, error);
    return end == ROUND_DONE && !*training->reason ? tracker_measure(training->own, reading, error) : end;
}

static RoundEnd finish(Training *training, Estimate *objective, Error *error)
{
    bool mixed = false;
    RoundEnd end = tracker_tune_last(training->own, &mixed, error);
    return end == ROUND_DONE && mixed ? tracker_cost(training->own, objective, error) : end;
}

static void close_goal(Training *training)
{
    if (training->own)
        tracker_close(training->own);
    free(training->own);
}

const Goal MINIMIZE = {"minimize", 1, plan, open_goal, measure, finish, close_goal};
const Goal MAXIMIZE = {"maximize", -1, plan, open_goal, measure, finish, close_goal};
