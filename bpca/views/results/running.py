"""The trainings of `bpca compare`, in one process or shared among `torchrun`'s."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from bpca.analysis.comparison import PoolingComparison, compare_results
from bpca.analysis.robustness import CURVES, Curves
from bpca.analysis.robustness_curves import Groups
from bpca.analysis.robustness_scoring import of_run
from bpca.cli import recipes
from bpca.cli.console import err, reporting
from bpca.devices import describe
from bpca.files import readable
from bpca.progress import Report, silent
from bpca.training.compare import RUN_FILES, Standing, Trial, TrialSet, holders, result_digest
from bpca.training.compiling import can_compile
from bpca.training.evaluate import Split
from bpca.training.result import RUN_RESULT, read_result
from bpca.training.sharing import Job, check_alike, expected_seconds, share
from bpca.training.team import Team


class Study:
    """Every process makes one, and calls `train` and `score_robustness`. The leader reports."""

    def __init__(self, trial_set: TrialSet, team: Team, flags: dict[str, bool]) -> None:
        self.set, self.trials, self.team = trial_set, trial_set.trials, team
        if team.size > 1:
            check_alike(team, trial_set.facts() | flags)
        self.device = " and ".join(dict.fromkeys(team.gather("device", describe(trial_set.device))))
        everyones = team.gather("standings", trial_set.standings())
        standings = [[Standing(*each) for each in own] for own in everyones]
        self.seconds = [[each.seconds_left for each in own] for own in standings]
        self.jobs = []
        for trial, found in zip(self.trials, zip(*standings, strict=True), strict=True):
            ranks = [0] if found[0].result else holders(found)
            self.jobs.append(Job(f"the run {trial.name}", ranks, trial.folder, RUN_FILES))

    def estimate(self) -> str:
        """How many runs are left, and how long they take."""
        count = sum(bool(self.seconds[job.ranks[0]][n]) for n, job in enumerate(self.jobs))
        time = _duration(expected_seconds(self.jobs, self.seconds))
        text = f"{count} of {len(self.jobs)} runs to train, in about {time}"
        if self.team.size > 1:
            text += f", by {self.team.size} processes on the {self.device}"
        if count and can_compile(self.set.device):
            text += ". That is without torch.compile, which delays each start and speeds the steps"
        return f"{text}."

    def train(self) -> None:
        """Train what is left, and bring every run to the leader's folder."""
        share(self.team, self.jobs, self._train)

    def _train(self, number: int) -> None:
        trial, left = self.trials[number], self.seconds[self.team.rank]
        if left[number]:
            line = f"Run {number + 1}/{len(left)}: {trial.name}, in {trial.folder}"
            if self.team.size == 1:
                err.print(f"{line} (about {_duration(sum(left[number:]))} left in all)")
            else:
                err.print(f"{line} (process {self.team.rank}, about {_duration(left[number])})")
        with self._reported(trial, recipes.epochs_reported()) as report:
            self.set.finish(trial, report)

    def comparison(self) -> PoolingComparison:
        results = defaultdict(list)
        for trial in self.trials:
            results[trial.label].append(read_result(trial.folder / RUN_RESULT))
        return compare_results(results, self.set.command, self.device)

    def score_robustness(self) -> None:
        """Score each run in a process that holds the leader's copy of it."""
        self.team.gather("trained", None)
        held = [(result_digest(t.folder), (t.folder / CURVES).exists()) for t in self.trials]
        jobs = []
        everyones = zip(*self.team.gather("held", held), strict=True)
        for trial, found in zip(self.trials, everyones, strict=True):
            digest, is_scored = found[0]
            same = [rank for rank, (own, _) in enumerate(found) if own == digest]
            ranks = [0] if is_scored else same
            jobs.append(Job(f"the robustness of {trial.name}", ranks, trial.folder, [CURVES]))
        share(self.team, jobs, self._score)

    def _score(self, number: int) -> None:
        trial = self.trials[number]
        err.print(f"Robustness {number + 1}/{len(self.trials)}: {readable(trial.folder.name)}")
        with self._reported(trial, reporting("Scoring")) as report:
            self._curves(trial, report)

    def _curves(self, trial: Trial, report: Report = silent) -> Curves:
        test = Split(self.set.data.listing, "test")
        return of_run(trial.folder, trial.label, test, str(self.set.device), report)

    def curves(self) -> Groups:
        groups = defaultdict(list)
        for trial in self.trials:
            groups[trial.label].append(self._curves(trial))
        return groups

    @contextmanager
    def _reported(self, trial: Trial, bar: AbstractContextManager[Report]) -> Iterator[Report]:
        """Processes share a terminal, so they draw no bars, and each line names its run."""

        def among_others(fraction: float, partial: Any = None, text: str = "") -> None:
            self.team.check()
            if partial:
                err.print(recipes.epoch_line(f"[{trial.name}] {text}", partial))

        if self.team.size > 1:
            yield among_others
            return
        with bar as report:
            yield report


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
