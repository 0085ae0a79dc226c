from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from oftrack_model.errors import OFTrackError
from oftrack_model.settings.options import Options, option, read_yaml


@dataclass(frozen=True)
class Example(Options):
    max_count: int = option(3, "", 1, 10)
    rate: float = option(0.5, "", 0, 1)
    on: bool = option(True, "")
    kind: str = option("fast", "", choices=("fast", "exact"))
    file: str = option("", "")
    names: tuple[str, ...] = option((), "")
    steps: tuple[int, ...] = option((1,), "", 1, 9, item=int)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("max-count", "10", 10),
        ("max_count", 4.0, 4),
        ("max_count", np.int64(4), 4),
        ("rate", 1, 1.0),
        ("rate", "1e-1", 0.1),
        ("on", "False", False),
        ("file", Path("a b.png"), "a b.png"),
        ("names", "car, traffic light,", ("car", "traffic light")),
        ("names", [""], ()),
        ("steps", "2,3", (2, 3)),
        ("steps", 2, (2,)),
    ],
)
def test_a_value_takes_its_options_type(name, value, expected):
    taken = getattr(Example.of({name: value}), name.replace("-", "_"))
    assert taken == expected and type(taken) is type(expected)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("max_count", 2.5, "max_count must be a whole number"),
        ("max_count", True, "max_count must be a whole number"),
        ("max_count", 0, "max_count must be at least 1"),
        ("rate", 1.5, "rate must be at most 1"),
        ("rate", "nan", "rate must be a number"),
        ("on", "maybe", "on must be true or false"),
        ("kind", "exat", "did you mean 'exact'"),
        ("file", None, "file must be text"),
        ("steps", [1, 10], "steps must be at most 9"),
        ("max_cuont", 1, "unknown setting 'max_cuont'; did you mean 'max_count'"),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value, message):
    with pytest.raises(OFTrackError, match=message):
        Example.of({name: value})


@pytest.mark.parametrize(
    "content",
    [
        b"max_count: 4\n",
        b"\xef\xbb\xbf# mine\r\n\r\nmax-count: 4\r\n",
        "max_count: 4".encode("utf-16"),
        b"/**:\n  ros__parameters:\n    max_count: 4\n",
        b"front:\n  tracker:\n    ros__parameters:\n      max_count: 4\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "own.yaml").write_bytes(content)
    assert read_yaml(tmp_path / "own.yaml") == {"max_count": 4}


@pytest.mark.parametrize("text", [None, "a: [1", "- a list", "a: !!python/name:len"])
def test_a_bad_file_is_named_in_one_line(tmp_path, text):
    if text:
        (tmp_path / "own.yaml").write_text(text)
    with pytest.raises(OFTrackError, match=r"own\.yaml") as caught:
        read_yaml(tmp_path / "own.yaml")
    assert "\n" not in str(caught.value)
