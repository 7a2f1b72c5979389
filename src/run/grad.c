#include "src/run/kind.h"

static bool run(const JobInput *input, const Settings *settings, Team *team, JobOutput *output, Error *error)
{
    static const Bundle afresh;
    Problem problem;
    Gradient gradient = {0};
    if (!job_open_problem(&problem, input, true, error))
        return false;
    bool done =
        gradient_check(&problem, settings, error) &&
        gradient_estimate(&problem, settings, team, input->checkpoint ? input->checkpoint : &afresh,
                          &gradient, error) &&
        gradient_report(&gradient, &problem.model, input->model, output, error) &&
        (!input->along ||
         summary_add(output, json_pack("{s:o}", "derivative", summary_estimate(gradient.derivative)), error));
    gradient_close(&gradient);
    problem_close(&problem);
    return done;
}

const JobKind GRAD_JOB = {"grad", job_check_gradient, run};
