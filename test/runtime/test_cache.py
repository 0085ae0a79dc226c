import threading

import pytest

from oftrack_model.runtime import cache as module
from oftrack_model.runtime.cache import cached


@pytest.fixture
def fetch():
    """Gives the entry's content; `fetch.builds` lists what had to be built."""

    def call(stem="head-abc", restore=bytes):
        def build():
            call.builds.append(stem)
            return b"engine", b"engine"

        return cached(stem, build, restore)

    call.builds = []
    return call


def test_an_entry_is_built_once_even_by_racing_callers(fetch):
    threads = [threading.Thread(target=fetch) for _ in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert (fetch(), fetch.builds) == (b"engine", ["head-abc"])


def test_a_damaged_entry_is_rebuilt(fetch, cache):
    fetch()
    (path,) = cache.glob("engines/*.engine")
    path.write_bytes(b"engi")
    assert (fetch(), len(fetch.builds), path.read_bytes()) == (b"engine", 2, b"engine")


def test_a_refused_entry_is_rebuilt(fetch):
    def refuse(content):
        raise RuntimeError("another driver")

    fetch()
    assert (fetch(restore=refuse), len(fetch.builds)) == (b"engine", 2)


def test_an_interrupted_build_leaves_no_entry(fetch, cache):
    def build():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("head-abc", build, bytes)
    assert not list(cache.glob("engines/*.engine"))
    assert fetch() == b"engine"


def test_a_cache_that_cannot_be_written_only_costs_time(fetch, cache, caplog):
    cache.parent.write_text("a file in the way")
    assert [fetch(), fetch()] == [b"engine"] * 2
    assert len(fetch.builds) == 2 and "cannot cache" in caplog.text


def test_exported_engines_are_found_in_the_model_folder(fetch, cache, tmp_path, monkeypatch):
    fetch()
    monkeypatch.setenv("OFTRACK_MODEL_DIR", str(cache.rename(tmp_path / "models")))
    assert (fetch(), len(fetch.builds)) == (b"engine", 1)


def test_the_cache_is_bounded(fetch, cache, monkeypatch):
    monkeypatch.setattr(module, "LIMIT_BYTES", 10)
    for number in range(6):
        fetch(f"head-{number}")
    assert len(list(cache.glob("engines/*.engine"))) == 2
