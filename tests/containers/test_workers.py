"""The processes that share out the work, and the bar that shows how far it is."""

import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cachetally import progress
from cachetally.workers import share_out

IN_A_POOL = """
import os, time
from cachetally.workers import local_pool
with local_pool(1) as pool:
    worker = pool.submit(os.getpid).result()
    task = pool.submit(time.sleep, 600)
    os.kill({victim}, 9)
    task.result()
"""


def run_in_a_pool(victim):
    command = [sys.executable, "-c", IN_A_POOL.format(victim=victim)]
    # The pipes close only when every process that inherited them has gone.
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")
def test_workers_end_with_a_killed_parent():
    assert run_in_a_pool("os.getpid()").returncode == -9


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")
def test_a_killed_worker_fails_the_run_clearly():
    assert "CachetallyError: A worker process was killed" in run_in_a_pool("worker").stderr


def test_this_process_and_its_helpers_do_each_task_once():
    both_at_work, results = threading.Barrier(2, timeout=120), []

    def work(task):
        if task < 2:
            both_at_work.wait()
        return task * task

    with ThreadPoolExecutor(1) as helper:
        share_out(work, range(9), [helper], lambda *pair: results.append(pair), meanwhile=int)
    assert sorted(results) == [(task, task * task) for task in range(9)]


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.has_bar = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "25%" in text:
            self.has_bar.set()
        return super().write(text)


@pytest.mark.parametrize(("stream", "quiet_seconds"), [(io.StringIO, 0), (Terminal, 600)])
def test_nothing_is_drawn_in_a_pipe_or_for_quick_work(monkeypatch, stream, quiet_seconds):
    monkeypatch.setattr(sys, "stderr", screen := stream())
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
    with progress.progress("Reading logs", 4) as advance:
        advance(1)
    assert not screen.getvalue()


def test_long_work_on_a_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress("Reading logs", 4) as advance:
        advance(1)
        assert screen.has_bar.wait(120)
