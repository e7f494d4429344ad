"""`bpca compare` in several processes: the sharing with threads, and the whole with two."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import torch.distributed as dist

from bpca import POOLINGS, BpcaError
from bpca.cli import recipes
from bpca.training import team as teams
from bpca.training.compare import RUN_FILES, Standing, holders
from bpca.training.run import STATE
from bpca.training.sharing import Job, check_alike, expected_seconds, share

DISCS = Path(__file__).parents[1] / "fixtures" / "format1" / "discs"
LAYER = """
import torch
class Corner(torch.nn.Module):
    def forward(self, maps):
        return maps[..., ::2, ::2]
"""


@pytest.fixture
def together(monkeypatch):
    """Runs `work(team)` in threads that stand for processes, and gives each one's end."""
    monkeypatch.setattr(teams, "POLL", 0.005)
    store = dist.HashStore()  # It outlives an attempt, as torchrun's does.

    def run(work, machines="ab"):
        def process(rank):
            try:
                team = teams.meet(store, rank, len(machines))
                with team.together(machines[rank]):
                    return work(team)
            except (BpcaError, SystemExit) as error:
                return error

        with ThreadPoolExecutor(len(machines)) as pool:
            return list(pool.map(process, range(len(machines)), timeout=60))

    return run


@pytest.mark.parametrize("count", [2, 9])
def test_each_job_is_done_once_and_reaches_the_leaders_disk(together, tmp_path, count):
    done = []

    def work(team):
        disk = tmp_path / str(team.rank)
        jobs = [
            Job(str(n), [0, 1, 2, 3] if n else [2], disk / str(n), RUN_FILES) for n in range(count)
        ]

        def train(number):
            done.append((number, team.rank))
            jobs[number].folder.mkdir(parents=True)
            (jobs[number].folder / "result.json").write_text(f"{number} by {team.rank}")

        share(team, jobs, train)

    assert together(work, "aabb") == [None] * 4
    assert sorted(number for number, _ in done) == list(range(count)) and (0, 2) in done
    for number, rank in done:
        assert (tmp_path / "0" / str(number) / "result.json").read_text() == f"{number} by {rank}"


def test_a_large_run_of_phases_replaces_the_leaders_unfinished_one(together, tmp_path):
    weights = os.urandom(9 << 20)
    for rank, name, data in ((0, STATE, b"old"), (1, "model.safetensors", weights)):
        (tmp_path / str(rank) / "block-5").mkdir(parents=True)
        (tmp_path / str(rank) / "block-5" / name).write_bytes(data)
    (tmp_path / "0" / "notes.txt").write_text("mine")
    together(lambda t: share(t, [Job("run", [1], tmp_path / str(t.rank), RUN_FILES)], int))
    left = {path.name: path.read_bytes() for path in (tmp_path / "0").rglob("[!.]*.*")}
    assert left == {"notes.txt": b"mine", "model.safetensors": weights}


def test_a_failed_run_ends_all_and_each_machine_says_why_once(together, tmp_path):
    def work(team):
        def train(number):
            if number == 1:
                raise ZeroDivisionError("in my layer")
            team.wait(lambda: False)  # A run that would never end.

        jobs = [Job(f"the run {n}", [n], tmp_path, []) for n in range(2)]
        share(team, jobs, train)

    ends = together(work, "aabb")
    for machine in (ends[:2], ends[2:]):
        [said] = [str(end) for end in machine if isinstance(end, BpcaError)]
        assert "Process 1 on " in said and "failed in the run 1" in said
        assert said.endswith("ZeroDivisionError: in my layer")
        assert [end.code for end in machine if isinstance(end, SystemExit)] == [1]
    assert together(lambda team: team.gather("again", team.rank), "aabb") == [[0, 1, 2, 3]] * 4


@pytest.mark.parametrize("late", [0, 1])
def test_a_process_that_is_hours_late_is_waited_for(together, monkeypatch, late):
    """The clock moves on by 50 seconds whenever both have shown a pulse, for two hours."""
    now = [0]
    monkeypatch.setattr(teams, "time", SimpleNamespace(sleep=time.sleep, monotonic=lambda: now[0]))
    monkeypatch.setattr(teams, "POLL", 0.0001)

    def work(team):
        while team.rank == late and now[0] < 7200:
            for key in ("pulse/0", "pulse/1") * 2:
                beats = team._store.add(key, 0)
                team.wait(lambda key=key, beats=beats: team._store.add(key, 0) > beats + 1)
            now[0] += 50
        return team.gather("at last", team.rank)

    assert together(work) == [[0, 1]] * 2


@pytest.mark.parametrize("dead", [0, 1])
def test_a_process_that_dies_without_a_word_is_named(monkeypatch, dead):
    for name in ("POLL", "SILENCE", "PARTING"):
        monkeypatch.setattr(teams, name, 0.01)
    team = teams.Team(dist.HashStore(), 1 - dead, 2)
    with pytest.raises(BpcaError, match=f"Process {dead} was killed"), team.together("a"):
        team.gather("never", None)


def test_machines_with_other_data_are_refused(together):
    ends = together(lambda team: check_alike(team, {"the runs": 1, "the data": team.rank}))
    assert all("Processes 0 and 1 differ in: the data." in str(end) for end in ends)


def test_a_run_goes_to_those_that_hold_most_of_it():
    fresh, begun = Standing(0, "", 9), Standing(2, "", 5)
    assert holders([fresh, fresh]) == [0, 1]
    assert holders([fresh, begun, begun]) == [1, 2]
    assert holders([Standing(4, "", 0), Standing(4, "x", 0), Standing(4, "y", 0)]) == [1]


def test_the_estimate_is_the_busiest_processs():
    anywhere = [Job("", [0, 1], Path(), [])] * 3
    assert expected_seconds(anywhere, [[10] * 3, [10] * 3]) == 20
    assert expected_seconds(anywhere, [[10] * 3, [50] * 3]) == 50
    assert expected_seconds([Job("", [1], Path(), [])] * 3, [[10] * 3, [4] * 3]) == 12


def untimed(folder):
    report = json.loads((folder / "comparison.json").read_bytes())
    for row in (row for run in report["runs"] for row in run["history"]):
        del row["seconds"], row["cpu_seconds"]
    files = sorted(path.relative_to(folder) for path in folder.rglob("*"))
    return report, (folder / "robustness.csv").read_bytes(), files


def test_two_machines_resume_and_give_one_processs_report(bpca, tmp_path, monkeypatch, request):
    (tmp_path / "corner.py").write_text(LAYER)
    request.addfinalizer(lambda: POOLINGS.pop("Corner", None))
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(1)
    own = f"{tmp_path / 'corner.py'}:Corner"
    words = ["compare", "--data", DISCS, "--size", 32, "--width", 2, "--batch-size", 2]
    words += ["--epochs", 2, "--seeds", 1, "--robustness", "--format", "svg", "--device", "cpu"]
    assert bpca(*words, "--pooling", f"max,{own}", "--out", tmp_path / "alone")[0] == 0
    words += ["--pooling", f"max,{own}"]
    with monkeypatch.context() as killed:  # The second machine once began the user's layer.
        killed.setattr(recipes, "epoch_line", lambda *_: sys.exit(9))
        assert bpca(*words[:-1], f"{own},max", "--out", tmp_path / "second")[0] == 9

    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = dist.TCPStore("127.0.0.1", port, is_master=True, master_listen_fd=listener.detach())
    torchruns = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(store.port), "WORLD_SIZE": "2"}
    for key, value in (torchruns | {"TORCHELASTIC_USE_AGENT_STORE": "True", "RANK": "0"}).items():
        monkeypatch.setenv(key, value)
    with subprocess.Popen(
        [sys.executable, "-m", "bpca", *map(str, words), "--out", tmp_path / "second"],
        env=os.environ | {"RANK": "1", "OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as second:
        status, printed, progress = bpca(*words, "--out", tmp_path / "first")
        its_printed, its_progress = second.communicate(timeout=120)
    assert (status, second.returncode) == (0, 0), progress + its_progress
    assert "2 of 2 runs to train" in progress and "by 2 processes on the CPU" in progress
    assert "[Corner, seed 0] Epoch 2/2" in its_progress
    assert "[Corner, seed 0] Epoch 1/2" not in its_progress and "Corner" not in progress
    assert "Wrote comparison.json" in printed and not its_printed
    assert not (tmp_path / "second" / "comparison.json").exists()
    assert untimed(tmp_path / "first") == untimed(tmp_path / "alone")
