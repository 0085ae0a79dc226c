import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from oftrack_model.io.bags.definitions import IMAGE, typestore

START_NS = 1_700_000_000_000_000_001


@pytest.fixture
def record(tmp_path, picture):
    """Call to record a bag with rosbags itself. `kind` is mcap, sqlite3 or ros1; a topic's value is its encoding."""

    def make(kind="mcap", compression="", stamps_ms=range(0, 1200, 100), topics=None, name="run", first=0, **size):
        path = tmp_path / (f"{name}.bag" if kind == "ros1" else name)
        if kind == "ros1":
            store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
            writer.chunk_threshold = 30_000
            if compression:
                writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
        else:
            store = typestore()
            writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
            writer.set_compression(rosbag2.CompressionMode[compression or "NONE"], rosbag2.CompressionFormat.ZSTD)
        serialise = store.serialize_ros1 if kind == "ros1" else store.serialize_cdr
        topics = topics or {"/camera/image_raw": "bgr8"}
        with writer:
            connections = {topic: writer.add_connection(topic, IMAGE, typestore=store) for topic in topics}
            for number, stamp_ms in enumerate(stamps_ms, first):
                stamp_ns = 0 if stamp_ms is None else START_NS + stamp_ms * 10**6
                stamp = store.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
                header = store.types["std_msgs/msg/Header"](*[number][: kind == "ros1"], stamp, "front")
                pixels = picture(number, **size)
                for topic, encoding in topics.items():
                    encoding = encoding if isinstance(encoding, str) else encoding[number]
                    fields = (*pixels.shape[:2], encoding, 0, pixels.strides[0], np.ravel(pixels))
                    image = serialise(store.types[IMAGE](header, *fields), IMAGE)
                    writer.write(connections[topic], START_NS + (number * 50 + 7) * 10**6, image)
        return path

    return make
