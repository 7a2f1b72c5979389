"""Whether `auto` picks well, and whether `diagnose` foresees the time of `grad`.

Each estimator runs to the same accuracy: by default one that takes `auto` a few seconds. A fixed one is cut off, and
shown as -, once it has lost to `auto`.
"""

import math

from harness import Daemon, arguments, machine, print_headings, print_row
from workloads import OTHERS, WORKLOADS

FIXED = ("spmvd", "mvd", "adjoint", "score")


def compare(options, daemon, name):
    request = [name, "--cost", f"@{daemon.load(name, options.seed)}"]
    error = options.error
    if not error:
        probe = daemon.run("grad", *request, "--error", 0, "--time", options.seconds / 4, "--seed", 3)
        error = (probe["relative_error"] or 0.02) / 2
    request += ["--error", error]

    def seconds(summary):
        return summary["seconds"] if summary["converged"] else math.nan

    auto = daemon.run("grad", *request, "--seed", 1)
    foreseen = daemon.run("diagnose", *request, "--seed", 2)["predicted_seconds"] or math.nan
    budget = ["--time", 0.1 + 1.3 * auto["seconds"], "--seed", 1]
    fixed = [seconds(daemon.run("grad", *request, "--estimator", estimator, *budget)) for estimator in options.fixed]
    best = min((time for time in fixed if not math.isnan(time)), default=math.nan)
    took = seconds(auto)
    print_row(name, error, auto["estimator"], took, *fixed, took / best, foreseen, foreseen / took)


def main():
    parser = arguments(__doc__, WORKLOADS | OTHERS)
    parser.add_argument("--error", type=float, help="the accuracy to reach")
    parser.add_argument("--seconds", type=float, default=3, help="or else roughly how long auto should take")
    parser.add_argument("--fixed", nargs="*", default=FIXED, help="the estimators to hold auto against")
    options = parser.parse_args()
    print(f"{machine()}. Seconds to the same relative error, on workloads from seed {options.seed}.")
    print_headings("Workload", "error", "auto ran", "auto", *options.fixed, "auto/best", "diagnose", "diagnose/auto")
    with Daemon(options.build) as daemon:
        for name in options.workloads:
            compare(options, daemon, name)


if __name__ == "__main__":
    main()
