#include "tests/support/examples.h"

#include "tests/support/sandbox.h"

#include <string.h>
#include <unistd.h>

void import_yeast(void)
{
    little_json("model import yeast '%s' --bias -3", repository_file("examples/yeast/edges.csv"));
}

void import_pair(void)
{
    write_file("pair.csv", "source,target,weight\na,b,2\nb,a,-1\n");
    little_json("model import pair pair.csv");
}

int start_long_job(void)
{
    int job = (int)json_number_at(
        little_json("grad pair --cost b --estimator spmvd --error 0 --time 600 --detach"), "job");
    while (!strcmp(json_text_at(little_json("job show %d", job), "state"), "queued"))
        usleep(5000);
    return job;
}
