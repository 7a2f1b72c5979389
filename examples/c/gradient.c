/* The gradient of a two-unit network, through the C client library:
 *     cc gradient.c $(pkg-config --cflags --libs little) -o gradient && ./gradient */
#include <little.h>

int main(void)
{
    const double weights[2][2] = {{0, -1}, {2, 0}}; /* row = target */
    Little__V1__JobRequest request = LITTLE__V1__JOB_REQUEST__INIT;
    request.cost = "x0 * x1";
    request.estimator = "exact";
    Bundle model = {0};
    LittleResult result = {0};
    Error error;

    LittleClient *client = little_connect(NULL, &error);
    const double *gradient = NULL;
    if (client && bundle_add_copy(&model, "weights", ARRAY_F64, MATRIX(2, 2), weights, &error) &&
        little_run(client, &request, &model, &result, &error))
        gradient = bundle_expect(&result.arrays, "weights", ARRAY_F64, MATRIX(2, 2), &error);
    if (gradient)
        printf("x0 -> x1: %.4f%s\n", gradient[1 * 2 + 0],
               json_is_true(json_object_get(result.summary, "converged")) ? "" : " (not converged)");
    else
        fprintf(stderr, "%s\n", error.message);

    little_result_free(&result);
    bundle_free(&model);
    little_disconnect(client);
    return !gradient;
}
