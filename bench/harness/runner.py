"""Run one case or study to an outcome, whatever goes wrong in it."""

from dataclasses import replace

from harness import timing
from harness.model import Case, Outcome, Study, describe_error

SMOKE_ROWS = 500


def run(job: Case | Study, smoke: bool, ours_only: bool) -> Outcome:
    """Run `job`. An exception becomes the outcome's failure."""
    outcome = Outcome(job.name, job.about)
    try:
        if isinstance(job, Study):
            findings = job.run(smoke)
            outcome.table, outcome.verdicts = findings.table, findings.verdicts
        else:
            outcome.rows = min(job.rows, SMOKE_ROWS) if smoke else job.rows
            trial = job.build(outcome.rows)
            with trial.context:
                measured = timing.measure(trial, ours_only, 1 if smoke else timing.ROUNDS)
            outcome.measurements = list(measured.values())
            outcome.error_label = trial.error_label
            outcome.verdicts = [target(measured) for target in trial.targets]
    except Exception as error:
        outcome.failure = describe_error(error)
    if smoke:
        outcome.verdicts = [replace(verdict, met=None) for verdict in outcome.verdicts]
    return outcome
