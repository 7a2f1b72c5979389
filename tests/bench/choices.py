"""Whether `auto` picks well, and whether `diagnose` foresees the time of `grad`.

Each estimator runs to the same accuracy. A fixed one is cut off once it has clearly lost to `auto`.
"""

import math

from harness import Daemon, arguments, machine, print_headings, print_row
from workloads import OTHERS, WORKLOADS

FIXED = ("spmvd", "mvd", "adjoint", "score")


def compare(options, daemon, name):
    request = [name, "--cost", f"@{daemon.load(name, options.seed)}", "--error", options.error]

    def seconds(summary):
        return summary["seconds"] if summary["converged"] else math.nan

    auto = daemon.run("grad", *request, "--seed", 1)
    foreseen = daemon.run("diagnose", *request, "--seed", 2)["predicted_seconds"] or math.nan
    budget = ["--time", 1 + 1.5 * auto["seconds"], "--seed", 1]
    fixed = [seconds(daemon.run("grad", *request, "--estimator", estimator, *budget)) for estimator in options.fixed]
    best = min((time for time in fixed if not math.isnan(time)), default=math.nan)
    print_row(name, auto["estimator"], seconds(auto), *fixed, seconds(auto) / best, foreseen, foreseen / seconds(auto))


def main():
    parser = arguments(__doc__, WORKLOADS | OTHERS)
    parser.add_argument("--error", type=float, default=0.005, help="the accuracy to reach")
    parser.add_argument("--fixed", nargs="*", default=FIXED, help="the estimators to hold auto against")
    options = parser.parse_args()
    print(f"{machine()}. Seconds to a relative error of {options.error:g}, on workloads from seed {options.seed}.")
    print_headings("Workload", "auto ran", "auto", *options.fixed, "auto/best", "diagnose", "diagnose/auto")
    with Daemon(options.build) as daemon:
        for name in options.workloads:
            compare(options, daemon, name)


if __name__ == "__main__":
    main()
