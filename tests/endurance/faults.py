"""Fails each allocation of a request's path in turn, and then each write.

The request must fail cleanly or give the right answer, and the daemon must serve on with a sound store. With
--build build/sanitize, leaks and stray memory accesses on the failing paths show too."""

import itertools
import json
import tempfile
import time

import grpc
import numpy as np

import rig

KINDS = ["allocation", "write"]
WEIGHTS = rig.weights_of(1, 3)
GRADIENT = dict(cost="x0 * x1 + sum", seed=1, relative_error=0.3)


class JobFailed(Exception):
    pass


def finish(daemon, job):
    job = daemon.wait(job.job)
    if job.state != "succeeded":
        assert job.state == "failed" and job.message, job
        raise JobFailed
    return job


def put_and_read(daemon):
    return daemon.arrays("ReadItem", name=f"new@{daemon.put('new', WEIGHTS).version}")


def one_call(daemon):
    reply = daemon.call("EstimateGradient", network=dict(weights=WEIGHTS.flat), estimator="exact", **GRADIENT)
    return list(reply.weights), str(reply.top), reply.cost.value, reply.converged


def streamed(daemon):
    return daemon.arrays("StreamGradient", request=dict(model="net", request_id=str(time.time_ns()), **GRADIENT))


def submitted(daemon):
    request = dict(network=dict(weights=WEIGHTS.flat), estimator="spmvd", **GRADIENT)
    job = finish(daemon, daemon.call("SubmitJob", request=request)).job
    return daemon.arrays("GetResult", job=job), json.dumps(daemon.summary(job) | dict(job=0, seconds=0))


def trained(daemon):
    job = finish(daemon, daemon.call("SubmitJob", request=rig.training("net", "trained", 3, seed=1)))
    return daemon.arrays("ReadItem", name=job.saved), sum(len(e.points) for e in daemon.call("WatchJob", job=job.job))


def rerun(daemon):
    return daemon.arrays("GetResult", job=finish(daemon, daemon.call("RerunJob", job=1)).job)


def cancelled(daemon):
    request = dict(model="net", cost="sum", estimator="spmvd", relative_error=0)
    job = daemon.call("CancelJob", job=daemon.call("SubmitJob", request=request).job)
    job = daemon.call("CancelJob", job=daemon.call("ResumeJob", job=job.job).job)
    if job.state == "failed":
        raise JobFailed
    return job.state


def upkeep(daemon):
    doomed = daemon.put(str(time.time_ns()), WEIGHTS).name
    daemon.call("DeleteItem", name=doomed)
    listed = daemon.call("ListItems", name="net").items, daemon.call("ListJobs", page_token="2").jobs
    daemon.call("PruneJobs", keep=0)
    return len(listed[0])


def backup(daemon):
    return b"".join(part.data for part in daemon.call("BackupStore"))


SCENARIOS = [put_and_read, one_call, streamed, submitted, trained, rerun, cancelled, upkeep, backup]


def attempt(daemon, scenario, expected):
    """Whether the scenario failed."""
    try:
        found = scenario(daemon)
        assert found == expected, (found, expected)
        return False
    except JobFailed:
        return True
    except grpc.RpcError as error:
        assert error.code() != grpc.StatusCode.DEADLINE_EXCEEDED and error.details(), error
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            daemon.reconnect()
        return True


def sweep(daemon, countdowns, kind, scenario):
    expected, failures = scenario(daemon), 0
    for count in itertools.count(1):
        countdowns[kind] = count
        try:
            failures += attempt(daemon, scenario, expected)
        except AssertionError as error:
            raise AssertionError(f"{scenario.__name__}, at {KINDS[kind]} {count}") from error
        left, countdowns[kind] = countdowns[kind], 0
        assert daemon.process.poll() is None, f"{scenario.__name__} died at {KINDS[kind]} {count}"
        for job in daemon.call("ListJobs", active=True).jobs:
            assert daemon.call("CancelJob", job=job.job).state not in ("queued", "running")
        if left > 0:
            break
    assert scenario(daemon) == expected
    daemon.check()
    print(f"{scenario.__name__}: failed each of {count - 1} {KINDS[kind]}s; {failures} requests failed, "
          "and the rest were right", flush=True)


def main():
    parser = rig.arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=[scenario.__name__ for scenario in SCENARIOS])
    options = parser.parse_args()
    with tempfile.NamedTemporaryFile() as file:
        countdowns = np.memmap(file, np.int64, "w+", shape=len(KINDS))
        environment = dict(LD_PRELOAD=str(options.build / "inject.so"), INJECT_FILE=file.name,
                           ASAN_OPTIONS="verify_asan_link_order=0")
        for scenario in (each for each in SCENARIOS if not options.only or each.__name__ in options.only):
            with rig.Daemon(options.build, environment=environment) as daemon:
                daemon.put("net", WEIGHTS)
                submitted(daemon)
                for kind in range(len(KINDS)):
                    sweep(daemon, countdowns, kind, scenario)


if __name__ == "__main__":
    main()
