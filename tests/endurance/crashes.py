"""kill -9 at random moments, under imports, gradients and trainings.

Whatever was acknowledged must be there at the end, whole; no job may be stuck or complete twice; and a job that was
interrupted must give the bits of one that was not."""

import collections
import itertools
import random
import signal
import threading
import time

import grpc

import rig

BUSIEST = 6  # active jobs, past which no more are submitted


class Load:
    def __init__(self, daemon):
        self.daemon, self.running = daemon, True
        self.models, self.requests, self.answers, self.cancelled = {}, {}, {}, set()
        self.faults = []
        self.threads = [threading.Thread(target=self.repeat, args=[step])
                        for step in (self.put, self.one_call, self.gradient, self.train)]

    def repeat(self, step):
        """A step that meets a dead daemon is sent again, as a careful client would."""
        for number in itertools.count():
            while self.running:
                try:
                    step(number)
                    break
                except grpc.RpcError as error:
                    if error.code() != grpc.StatusCode.UNAVAILABLE:
                        self.faults.append(error)
                    time.sleep(0.01)
            else:
                return
            time.sleep(0.02)

    def put(self, number):
        units = 400 if number % 40 == 0 else 20
        item = self.daemon.put(f"m{number % 7}", rig.weights_of(number, units))
        self.models[f"{item.name}@{item.version}"] = number, units

    def one_call(self, number):
        reply = self.daemon.call("EstimateGradient", model="small", cost="sum", seed=number)
        assert reply.job not in self.answers
        self.answers[reply.job] = reply.cost.value

    def submit(self, request):
        while self.running and len(self.daemon.call("ListJobs", active=True).jobs) > BUSIEST:
            time.sleep(0.02)
        job = self.daemon.call("SubmitJob", request=request).job
        assert self.requests.setdefault(job, request) == request
        return job

    def gradient(self, number):
        job = self.submit(dict(model="net", cost="sum", estimator="spmvd", relative_error=0, steps=2_000_000,
                               seed=number % 3, request_id=f"g{number}"))
        if number % 10 == 9 and self.daemon.call("CancelJob", job=job).state == "cancelled":
            self.cancelled.add(job)

    def train(self, number):
        self.submit(rig.training("net", f"t{number}", 300, seed=number % 3, request_id=f"t{number}"))


def outcome(daemon, job):
    arrays = daemon.arrays("ReadItem", name=job.saved) if job.saved else daemon.arrays("GetResult", job=job.job)
    points = [(point.iteration, point.objective) for event in daemon.call("WatchJob", job=job.job)
              for point in event.points]
    return arrays["weights"], repr(points)


def verify(daemon, load):
    assert not load.faults, load.faults
    for job in list(daemon.listing("ListJobs", "jobs", active=True)):
        daemon.wait(job.job)
    for reference, (seed, units) in load.models.items():
        assert daemon.arrays("ReadItem", name=reference)["weights"] == rig.weights_of(seed, units).tobytes()
    for job, value in load.answers.items():
        assert daemon.summary(job)["cost"]["value"] == value

    unbroken, given_up = {}, 0
    for number, request in load.requests.items():
        job = daemon.call("GetJob", job=number)
        if number in load.cancelled or job.state == "cancelled":
            assert job.state == "cancelled" and request["request_id"].endswith("9"), job
            continue
        if job.state == "failed":
            assert "in a row" in job.message, job
            given_up += 1
            job = daemon.wait(daemon.call("ResumeJob", job=number).job)
        assert job.state == "succeeded", job
        key = job.kind, request["seed"]
        if key not in unbroken:
            again = request | dict(request_id="") | (dict(save="unbroken") if job.saved else {})
            unbroken[key] = outcome(daemon, daemon.wait(daemon.call("SubmitJob", request=again).job))
        assert outcome(daemon, job) == unbroken[key], job

    saved = collections.Counter(item.name for item in daemon.listing("ListItems", "items") if item.name[0] == "t")
    assert set(saved.values()) == {1}, saved
    log = (daemon.folder / "log").read_text().splitlines()
    successes = collections.Counter(line.split()[2] for line in log if " succeeded after " in line)
    assert set(successes.values()) == {1}, successes
    daemon.check()
    print(f"{len(load.models)} imports, {len(load.answers)} one-call gradients and {len(load.requests)} jobs "
          f"({len(saved)} trainings) are whole. Jobs were cut off {sum('cut off' in line for line in log)} times; "
          f"{given_up} met five crashes in a row, and were resumed by hand.")


def main():
    parser = rig.arguments(__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    with rig.Daemon(options.build) as daemon:
        threading.excepthook = lambda failure: load.faults.append(failure)
        daemon.put("small", rig.weights_of(0, 5))
        daemon.put("net", rig.weights_of(0, 24))
        load = Load(daemon)
        for thread in load.threads:
            thread.start()
        try:
            for _ in range(options.kills):
                time.sleep(chance.expovariate(1 / 0.2))
                assert daemon.stop(signal.SIGKILL) == -signal.SIGKILL
                if chance.random() < 0.1:  # and again, while it recovers
                    daemon.launch()
                    time.sleep(chance.uniform(0, 0.03))
                    daemon.stop(signal.SIGKILL)
                daemon.start()
        finally:
            load.running = False
            for thread in load.threads:
                thread.join()
        print(f"After {options.kills} kills: ", end="")
        verify(daemon, load)


if __name__ == "__main__":
    main()
