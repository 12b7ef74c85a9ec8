"""Time kdecore beside its peers, with each one's memory and error.

Cases are named group/case. With no names, all run but the long cases and the studies.
"""

import argparse
import os
import sys
import warnings
from pathlib import Path


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help="groups, cases or globs: density, 'density/grid-*', study")
    add("--list", action="store_true", help="list the cases and studies, and run none")
    add("--json", type=Path, metavar="FILE", help="also write the results as JSON")
    add("--chart", type=Path, metavar="FILE", help="also draw the times, as .png or .svg")
    add("--workers", type=int, metavar="N", help="cap the threads of kdecore and of its peers")
    add("--ours-only", action="store_true", help="leave the peers out of the timed cases")
    add("--smoke", action="store_true", help="check that all runs, on tiny data; judge nothing")
    arguments = parser.parse_intermixed_args()
    if arguments.workers is not None and arguments.workers < 1:
        parser.error("--workers must be at least 1")
    for path in (arguments.json, arguments.chart):
        if path and not path.parent.is_dir():
            parser.error(f"cannot write {path}: there is no folder {path.parent}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.workers:
        os.environ["OMP_NUM_THREADS"] = str(arguments.workers)
    warnings.filterwarnings("ignore", category=FutureWarning)  # Peers announce their own plans.

    # Imported late, because OpenMP and BLAS read their thread limit as they load.
    from harness import catalog, chart, report, runner

    jobs = catalog.discover()
    if arguments.list:
        report.print_jobs(catalog.pick(jobs, arguments.names or ["*"], long=True))
        return 0

    jobs = catalog.pick(jobs, arguments.names or ["*"])
    setting = report.describe_setting(smoke=arguments.smoke)
    report.print_setting(setting)
    outcomes = []
    for job in jobs:
        outcomes.append(runner.run(job, smoke=arguments.smoke, ours_only=arguments.ours_only))
        report.print_outcome(outcomes[-1])
    report.print_summary(outcomes)
    if arguments.json:
        report.write_json(arguments.json, setting, outcomes)
    if arguments.chart:
        chart.draw(arguments.chart, outcomes)
    return int(any(outcome.failure for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
