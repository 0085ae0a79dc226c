"""The messages that the tests use are the ones that users have."""

import json
import os
from pathlib import Path

import pytest
from ament_index_python import get_package_share_directory

UPSTREAM_HASHES = {
    "Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "Detection3DArray": "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
    "LabelInfo": "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783",
    "VisionInfo": "95d3116a17484ad91c9a2686e1d54890bbfc3ff6c6a2de137738c4950d45d284",
}


@pytest.mark.skipif(os.environ.get("ROS_DISTRO") == "humble", reason="Humble has no type hashes")
@pytest.mark.parametrize("name", UPSTREAM_HASHES)
def test_vision_msgs_has_the_upstream_type_hash(name):
    description = json.loads(Path(get_package_share_directory("vision_msgs"), "msg", f"{name}.json").read_text())
    hashes = {each["type_name"]: each["hash_string"] for each in description["type_hashes"]}
    assert hashes[f"vision_msgs/msg/{name}"] == f"RIHS01_{UPSTREAM_HASHES[name]}"


@pytest.mark.parametrize("name", ["launch/tracker.launch.py", "config/tracker.yaml", "config/tracker.rviz"])
def test_the_package_installs(name):
    assert Path(get_package_share_directory("oftrack_ros"), name).is_file()
