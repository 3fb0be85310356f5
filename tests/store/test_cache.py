"""Disposable files."""

import os
import time

import pytest

from cachetally.config import Config
from cachetally.store import Store


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "user" / name)
    (tmp_path / "store").mkdir()
    return Store(tmp_path / "store", Config())


def test_a_sweep_spares_what_is_wanted_or_was_used_lately(store):
    two_hours_ago = time.time() - 7200
    for name in "wanted", "used", "stale":
        path = store.cache(name, lambda draft: draft.write_text("x"))
        os.utime(path, (two_hours_ago, two_hours_ago))
    assert store.cached("used").read_text() == "x"
    store.sweep_cache({"wanted"})
    assert [name for name in ("wanted", "used", "stale") if store.cached(name)] == [
        "wanted",
        "used",
    ]


def test_a_read_only_store_keeps_them_in_the_users_cache(store, tmp_path, monkeypatch):
    theirs = store.cache("theirs", lambda draft: draft.write_text("x"))
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    path = store.cache("mine", lambda draft: draft.write_text("y"))
    assert path.is_relative_to(tmp_path / "user")
    assert store.cached("mine") == path
    assert store.cached("theirs") == theirs
    assert theirs.is_relative_to(tmp_path / "store")
