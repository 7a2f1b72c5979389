"""Fills a small disk under the daemon: first with models, then with history, then with another program's file."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys

import grpc

import rig

ENDLESS = dict(model="small", cost="sum", estimator="spmvd", relative_error=0, seconds=600)


def until_full(step):
    done = []
    with rig.refusal(grpc.StatusCode.RESOURCE_EXHAUSTED, "disk is full"):
        for number in range(100_000):
            done.append(step(number))
    assert done
    return done


def verify(daemon, models):
    for seed, item in enumerate(models):
        assert daemon.arrays("ReadItem", name=item.name)["weights"] == rig.weights_of(seed, 300).tobytes()
    daemon.check()


def delete_more_than_is_free(daemon):
    daemon.put("large", rig.weights_of(0, 1100))
    models = until_full(lambda seed: daemon.put(f"m{seed}", rig.weights_of(seed, 300)))
    daemon.call("DeleteItem", name="large")
    daemon.put("next", rig.weights_of(0, 500))
    verify(daemon, models)
    for name in ["next"] + [item.name for item in models]:
        daemon.call("DeleteItem", name=name)
    print("A model larger than the free space can be deleted from under newer ones, and makes room.")


def fill_with_own_data(daemon):
    daemon.put("small", rig.weights_of(0, 3))
    models = until_full(lambda seed: daemon.put(f"m{seed}", rig.weights_of(seed, 300)))
    calls = until_full(lambda _: daemon.call("EstimateGradient", model="small", cost="sum" + " " * 5000).job)
    assert [job.job for job in daemon.listing("ListJobs", "jobs") if job.state == "succeeded"] == calls[::-1]
    verify(daemon, models)
    print(f"Full after {len(models)} models and {len(calls)} calls; all are whole.")

    assert daemon.call("PruneJobs", keep=0).jobs >= len(calls)
    for _ in range(4):
        daemon.call("DeleteItem", name=models.pop().name)
    models.append(daemon.put(f"m{len(models)}", rig.weights_of(len(models), 300)))
    print("Pruning and deleting work on the full disk, and make room.")
    return models


def fill_from_outside(daemon, models):
    job = daemon.call("SubmitJob", request=ENDLESS).job
    assert daemon.stop() == 0
    daemon.start()
    with open(daemon.home / "ballast", "wb", buffering=0) as ballast, contextlib.suppress(OSError):
        for _ in itertools.count():
            ballast.write(bytes(4096))
    with rig.refusal(grpc.StatusCode.RESOURCE_EXHAUSTED, "disk is full"):
        daemon.put("more", rig.weights_of(0, 3))
    daemon.stop(signal.SIGKILL)
    daemon.start()
    verify(daemon, models)
    (daemon.home / "ballast").unlink()
    daemon.call("CancelJob", job=job) if daemon.call("GetJob", job=job).state != "failed" else None
    daemon.call("EstimateGradient", model="small", cost="sum")
    verify(daemon, models)
    print("With no byte free it refuses writes, restarts after kill -9, serves reads, and recovers when there is room.")


def main():
    options = rig.arguments(__doc__).parse_args()
    if not os.environ.get("HAS_OWN_MOUNTS"):  # so that the disk goes when this does
        os.execvpe("unshare", ["unshare", "--mount", sys.executable, "-B", *sys.argv],
                   os.environ | dict(HAS_OWN_MOUNTS="yes"))
    daemon = rig.Daemon(options.build, "--threads", "1")
    daemon.home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m,mode=700", "little", daemon.home], check=True)
    with daemon:
        try:
            delete_more_than_is_free(daemon)
            fill_from_outside(daemon, fill_with_own_data(daemon))
            assert daemon.stop() == 0
        finally:
            subprocess.run(["umount", "--lazy", daemon.home], check=True)


if __name__ == "__main__":
    main()
