"""Imports point one way, and tracking needs no PyTorch."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "oftrack_model"
# Each may import those after it. What is not named here is the base.
LAYERS = (
    *("cli", "fitting", "training", "evaluation", "io", "modes", "tracking", "world", "simulation"),
    *("perception", "detectors", "runtime", "network"),
)
ROS = ("oftrack_ros", "rclpy", "cv_bridge", "launch", "launch_ros", "ament_index_python")


def imports(path):
    """Every name that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name.split(".") for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), each.name] for each in node.names)


def depth(layer):
    return LAYERS.index(layer) if layer in LAYERS else len(LAYERS)


def test_imports_point_one_way():
    modules = set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py", PACKAGE / "__main__.py"}
    assert {path.parent.name for path in modules} > set(LAYERS)
    wrong = []
    for path in sorted(modules):
        own = depth(path.relative_to(PACKAGE).parts[0])
        for name in imports(path):
            layer = "modes" if name[1:] in ([], ["Tracker"]) else name[1]
            upwards = name[0] == PACKAGE.name and depth(layer) < own
            if upwards or name[0] in ROS or name[0].endswith("_msgs"):
                wrong.append(f"{path.relative_to(PACKAGE)} imports {'.'.join(name)}")
    assert not wrong


def loaded_by(code):
    """The packages that a new interpreter holds after running `code`."""
    code += "\nimport sys; print(*(name for name, module in sys.modules.items() if module))"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return {name.partition(".")[0] for name in run.stdout.split()}


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
@pytest.mark.parametrize("detector", ["external", "yolox-nano"])
def test_tracking_imports_no_torch(backend, detector, request):
    if detector != "external":
        request.getfixturevalue("yolox_nano")
    loaded = loaded_by(f"""
import numpy as np
from oftrack_model import Detections, Tracker
tracker = Tracker(backend={backend!r}, detector={detector!r}, input_pixels=20_000, threads=1)
image = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)  # a blank one would skip the networks
assert len(tracker.update(image, 0.0, Detections([[10, 10, 50, 60]], [0.99], [0])) + tracker.update(image, 0.1)) == 2
""")
    assert backend in loaded and not loaded & {"torch", "transformers", "trackeval", "matplotlib"}


@pytest.mark.parametrize("mode", ["stream", "section", "offline"])
def test_only_the_first_frame_imports_and_only_offline_mode_needs_scipys_solvers(mode):
    loaded_by(f"""
import sys
import numpy as np
from oftrack_model import Detections, Tracker
tracker = Tracker(backend="onnxruntime", detector="external", input_pixels=20_000, threads=1, mode={mode!r})
image = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
rivals = Detections([[10, 10, 50, 60], [20, 12, 60, 62]], [0.99, 0.98], [0, 0])
tracker.update(image, 0.0, rivals)
first = set(sys.modules)
for count in range(1, 20):
    tracker.update(image, count / 10)
    tracker.add_detections((count - 1) / 10, rivals)
tracker.flush()
assert set(sys.modules) == first, set(sys.modules) - first
assert {mode!r} == "offline" or not first & {{"scipy.optimize", "scipy.sparse.csgraph"}}
""")


def test_the_package_and_its_settings_load_without_the_numerical_libraries():
    loaded = loaded_by("from oftrack_model import Settings; import oftrack_model.cli.main")
    assert not loaded & {"numpy", "numba", "cv2", "onnx"}
