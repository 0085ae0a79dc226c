import resource

import pytest
import yaml
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from oftrack_model import OFTrackError
from oftrack_model.formats.classes import COCO_CLASSES
from oftrack_model.io.bags.boxes import read_box_topic
from oftrack_model.io.bags.definitions import types
from oftrack_model.io.bags.reader import Bag
from oftrack_model.io.bags.writer import header_of, open_bag
from oftrack_model.io.frames import Origin
from oftrack_model.io.messages import tracks_message


@pytest.fixture
def write(tracked):
    def tracks(path, storage="mcap", fail=False):
        with open_bag(path, storage) as bag:
            for index, ids in enumerate([(1, 2), ()]):
                header = header_of(Origin((index + 1) * 10**9, "front", 0))
                message = tracks_message(types, header, tracked(index, ids), COCO_CLASSES)
                bag.write("/tracks", (index + 3) * 10**9, message, latched=True)
            if fail:
                raise KeyboardInterrupt
        return path

    return tracks


@pytest.mark.parametrize(("name", "storage"), [("a", "mcap"), ("a", "sqlite3"), ("a.mcap", "mcap"), ("a.db3", "mcap")])
def test_a_bag_is_read_back_and_from_its_own_definitions_alone(write, tmp_path, name, storage):
    path = write(tmp_path / name, storage)
    assert (list(tmp_path.iterdir()), path.is_file()) == ([path], "." in name)
    messages = list(read_box_topic(Bag(path), "/tracks"))
    assert [(each.stamp, each.logged, each.ids) for each in messages] == [(1, 3, ["1", "2"]), (2, 4, [])]
    with AnyReader([path]) as reader:  # also checks the type hashes
        connection, _, data = next(reader.messages())
        assert reader.deserialize(data, connection.msgtype).detections[1].results[0].hypothesis.class_id == "car"


def test_foxgloves_own_library_reads_it(write, tmp_path):
    path = write(tmp_path / "a")
    with (path / "a.mcap").open("rb") as file:
        schema, channel, _ = next(make_reader(file, validate_crcs=True).iter_messages())
    assert (schema.name, schema.encoding) == ("vision_msgs/msg/Detection2DArray", "ros2msg")
    assert yaml.safe_load(channel.metadata["offered_qos_profiles"])[0]["durability"] == 1  # transient local


def test_only_a_whole_bag_replaces_an_old_one_and_never_another_recording(write, record, tmp_path):
    path = write(tmp_path / "a")
    before = {each: each.read_bytes() for each in path.iterdir()}
    with pytest.raises(KeyboardInterrupt):
        write(path, fail=True)
    assert {each: each.read_bytes() for each in path.iterdir()} == before and list(tmp_path.iterdir()) == [path]
    assert Bag(write(path, "sqlite3")).topics["/tracks"].count == 2
    assert sorted(each.name for each in path.iterdir()) == ["a.db3", "metadata.yaml"]
    (path / "a.db3").unlink()
    with pytest.raises(OFTrackError, match="of something else"):
        write(path)
    with pytest.raises(OFTrackError, match="another recording"):
        write(record(name="drive_0").rename(tmp_path / "drive"))


@pytest.mark.parametrize("name", ["run #2", "why? é%20.DB3"])
def test_sqlite_takes_a_name_with_the_marks_of_a_uri(write, tmp_path, name):
    path = write(tmp_path / name, "sqlite3")
    assert list(tmp_path.iterdir()) == [path] and len(list(read_box_topic(Bag(path), "/tracks"))) == 2


def test_sqlite_that_runs_out_of_room_says_so_and_leaves_nothing(write, tmp_path):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OFTrackError, match=r"cannot write .*a\.db3"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, before[1]))
        try:
            write(tmp_path / "a.db3")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(tmp_path.iterdir())
