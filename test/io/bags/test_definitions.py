from pathlib import Path

import pytest
from rosbags.typesys import get_types_from_msg

from oftrack_model.io.bags.definitions import typestore

HASHES = {  # of vision_msgs in Jazzy
    "Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "Detection3DArray": "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
    "LabelInfo": "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783",
    "VisionInfo": "95d3116a17484ad91c9a2686e1d54890bbfc3ff6c6a2de137738c4950d45d284",
}


@pytest.mark.parametrize("name", HASHES)
def test_vision_msgs_are_the_real_ones(name):
    assert typestore().hash_rihs01(f"vision_msgs/msg/{name}") == f"RIHS01_{HASHES[name]}"


def test_our_messages_are_those_of_the_node():
    declared = {}
    for path in (Path(__file__).parents[3] / "msg").glob("*.msg"):
        declared |= get_types_from_msg(path.read_text(), f"oftrack_ros/msg/{path.stem}")
    assert declared == {name: each for name, each in typestore().fielddefs.items() if name.startswith("oftrack_ros/")}
