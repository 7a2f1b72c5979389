/* What the goals share. */
#include "src/base/random.h"
#include "src/train/train.h"

#include <math.h>
#include <stdarg.h>

uint64_t training_seed(const Training *training, Purpose purpose)
{
    return random_seed_of(random_seed_of(training->recipe.sampling.seed, purpose), training->iteration);
}

void training_warn(Training *training, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(json_object_get(training->summary, "warnings"), json_vsprintf(format, arguments));
    va_end(arguments);
}

void training_count_iterations(Training *training, size_t rows, size_t epochs, size_t iterations)
{
    Recipe *recipe = &training->recipe;
    if (recipe->descent.iterations)
        return;
    size_t covering = ((recipe->epochs ? recipe->epochs : epochs) * rows + recipe->batch - 1) / recipe->batch;
    recipe->descent.iterations = recipe->epochs || covering > iterations ? covering : iterations;
}

void training_report(Training *training, const char *key, double number)
{
    if (isfinite(number))
        json_object_set_new(training->summary, key, json_real(number));
}

void training_report_estimator(Training *training, const char *name, size_t burn_in, size_t horizon)
{
    json_object_update_new(training->summary, json_pack("{s:s, s:I, s:I}", "estimator", name, "burn_in",
                                                        (json_int_t)burn_in, "horizon", (json_int_t)horizon));
}

void training_default_rate(Training *training, double adam, double plain)
{
    Descent *descent = &training->recipe.descent;
    if (!descent->rate)
        descent->rate = descent->rule == RULE_ADAM ? adam : plain;
}

void training_share_pace(Training *training, double inputs)
{
    const Network *network = &training->problem->network;
    double fan_in = (double)network->edges / (double)network->units;
    if (training->recipe.descent.rule == RULE_ADAM && fan_in > inputs)
        training->parameters.parts[PART_WEIGHTS].pace *= (float)sqrt(inputs / fan_in);
}
