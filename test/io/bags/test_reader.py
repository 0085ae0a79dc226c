import gc
import shutil
import sqlite3
import tempfile
from contextlib import closing

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from mcap.writer import IndexType, Writer

from oftrack_model import OFTrackError
from oftrack_model.io.bags.layout import storage_files
from oftrack_model.io.sources import open_source

KINDS = [
    *[("mcap", compression) for compression in ("", "STORAGE", "MESSAGE", "FILE")],
    *[("sqlite3", compression) for compression in ("", "MESSAGE", "FILE")],
    *[("ros1", compression) for compression in ("", "BZ2", "LZ4")],
]


@pytest.fixture
def intact_frames(picture):
    """Call with a bag: the number of its frames, which must be the first ones, unchanged."""

    def count(path, **size):
        frames = list(open_source(path))
        assert [frame.index for frame in frames] == list(range(len(frames)))
        assert all(np.array_equal(frame.image, picture(frame.index, **size)) for frame in frames)
        return len(frames)

    return count


@pytest.mark.parametrize(("kind", "compression"), KINDS)
def test_every_kind_of_bag_and_its_bare_file(record, intact_frames, kind, compression, caplog, tmp_path, monkeypatch):
    path = record(kind, compression, name="rün 1")
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    for each in [path, *(storage_files(path) if path.is_dir() else [])]:
        assert (intact_frames(each), open_source(each).name, open_source(each).count) == (12, "rün 1", 12)
    gc.collect()
    assert not caplog.text and not list((tmp_path / "scratch").iterdir())


def test_a_database_whose_path_is_not_a_plain_uri(record, intact_frames, tmp_path, caplog):
    assert intact_frames(record("sqlite3").rename(tmp_path / "run #2? 100%25")) == 12
    assert not caplog.text


@pytest.mark.parametrize(("kind", "compression"), [("mcap", ""), ("sqlite3", "FILE")])
def test_a_split_bag_with_its_metadata_and_without(record, intact_frames, kind, compression, tmp_path, caplog):
    split = tmp_path / "split"
    split.mkdir()
    for number in range(11):
        part = record(kind, compression, [200 * number, 200 * number + 100], name=f"run_{number}", first=2 * number)
        shutil.move(storage_files(part)[0], split)
    metadata = yaml.safe_load((part / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = [
        f"run/{each.name}" for each in storage_files(split)
    ]
    (split / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert (intact_frames(split), caplog.text) == (22, "")
    storage_files(split)[-1].unlink()
    assert intact_frames(split) == 20 and "lacks run_10" in caplog.text
    (split / "metadata.yaml").unlink()
    (split / f"run_10{''.join(storage_files(split)[0].suffixes)}").touch()
    assert intact_frames(split) == 20 and "cut short" in caplog.text


@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize(("kind", "compression"), [each for each in KINDS if each[1] in ("", "STORAGE", "LZ4")])
def test_a_bag_cut_short_gives_what_is_readable(record, intact_frames, kind, compression, zeros, caplog):
    """After a power loss the file's end is missing, or is zeros that were never written."""
    size = {"height": 240, "width": 320}
    path = record(kind, compression, range(0, 4000, 100), name="run_0", **size)
    file = storage_files(path)[0] if path.is_dir() else path
    data = file.read_bytes()
    kept = len(data) * 6 // 10
    file.write_bytes(data[:kept] + bytes(zeros * (len(data) - kept)))
    assert 15 <= intact_frames(path, **size) <= 25
    assert f"{file} is cut short" in caplog.text
    if path.is_dir():
        (path / "metadata.yaml").write_text("")
        assert 15 <= intact_frames(path, **size) <= 25


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_long_database_cut_short_loses_only_its_end(record, intact_frames, share):
    size = {"height": 32, "width": 40}
    (file,) = storage_files(record("sqlite3", stamps_ms=range(1500), **size))
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert intact_frames(file, **size) == pytest.approx(1500 * share, abs=15)


def test_messages_left_in_the_write_ahead_log_are_read(record, intact_frames, tmp_path):
    (file,) = storage_files(record("sqlite3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        rows = database.execute("SELECT * FROM messages WHERE id > 5").fetchall()
        database.execute("DELETE FROM messages WHERE id > 5")
        database.execute("PRAGMA journal_mode = WAL")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        shutil.copytree(file.parent, tmp_path / "crashed")
    assert intact_frames(tmp_path / "crashed") == 12


def test_an_unfinished_ros1_bag(record, intact_frames, tmp_path):
    data = record("ros1").read_bytes()
    index = data.index(b"index_pos=") + 10
    (tmp_path / "run.bag.active").write_bytes(data[:index] + bytes(8) + data[index + 8 : len(data) // 2])
    assert intact_frames(tmp_path / "run.bag.active") == 5


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.db3.zstd"])
@pytest.mark.parametrize("content", [b"", b"not a bag" * 999])
def test_what_is_not_a_bag_is_refused(tmp_path, name, content, caplog):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(OFTrackError, match="not a bag"):
        open_source(tmp_path / name)
    assert not caplog.text


def test_the_whole_messages_of_a_chunk_cut_short_are_read(record, intact_frames):
    (file,) = storage_files(record())
    file.write_bytes(file.read_bytes()[:60_000])
    assert intact_frames(file) == 6


@pytest.mark.parametrize("options", [{"use_chunking": False}, {"index_types": IndexType.CHUNK}, {}], ids=str)
def test_mcap_files_as_other_writers_lay_them_out(record, intact_frames, tmp_path, options, caplog):
    """rosbag2's fastwrite preset has no chunks, and its options can turn off the message index."""
    with storage_files(record())[0].open("rb") as original, (tmp_path / "other.mcap").open("wb") as file:
        messages, writer = list(make_reader(original).iter_messages()), Writer(file, **options)
        writer.start("ros2")
        schema, channel, _ = messages[0]
        number = writer.register_channel(
            channel.topic, "cdr", writer.register_schema(schema.name, "ros2msg", schema.data)
        )
        for _, _, message in messages:
            writer.add_message(number, message.log_time, message.data, message.log_time)
        writer.finish()
    assert (intact_frames(tmp_path / "other.mcap"), caplog.text) == (12, "")
