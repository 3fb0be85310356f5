import io
import sys
import time

import pytest

from cachetally import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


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
    deadline = time.monotonic() + 30
    with progress.progress("Reading logs", 4) as advance:
        advance(1)
        while "25%" not in screen.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert "25%" in screen.getvalue()
