import logging
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from oftrack_model import OFTrackError, Settings, Tracker
from oftrack_model.perception.perception import Perception
from oftrack_model.runtime import backends
from oftrack_model.runtime.agreement import difference, tolerance
from oftrack_model.runtime.backends import start_backend
from oftrack_model.runtime.graphs import Graph

TRACK = """
import sys

def refuse(event, arguments):
    if event.startswith(("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request", "os.fork")):
        print("tried", event)
        raise PermissionError(event)

sys.addaudithook(refuse)
import numpy as np
from oftrack_model import Tracker

for backend in ("openvino", "onnxruntime"):
    Tracker(backend=backend, input_pixels=16384).update(np.zeros((90, 160, 3), np.uint8), 0.0)
print(sorted({"openvino", "onnxruntime", "openvino_telemetry", "torch"} & set(sys.modules)))
"""

INTERRUPT = """
import signal
from oftrack_model.runtime.backends import start_backend

first, second = start_backend("openvino"), start_backend("openvino")
del first, second
signal.signal(signal.SIGINT, lambda *_: print("interrupted"))
signal.raise_signal(signal.SIGINT)
"""


@pytest.fixture
def without_gpu(monkeypatch):
    def refuse():
        raise OFTrackError("no usable NVIDIA GPU")

    monkeypatch.setattr(backends, "open_cuda", refuse)


def test_auto_says_what_it_chose_and_why(without_gpu, caplog, monkeypatch):
    with caplog.at_level(logging.INFO, "oftrack_model"):
        assert start_backend("auto").name == "openvino"
        monkeypatch.setitem(sys.modules, "openvino", None)
        assert start_backend("auto").name == "onnxruntime"
    assert "not tensorrt or cuda: no usable NVIDIA GPU" in caplog.messages[0]
    assert "not openvino: OpenVINO is not installed" in caplog.messages[1]


@pytest.mark.parametrize("name", ["tensorrt", "cuda"])
def test_a_named_backend_is_never_swapped(without_gpu, name):
    with pytest.raises(OFTrackError, match=f"backend {name} cannot start: no usable"):
        start_backend(name)


def test_tracking_sends_nothing_writes_no_telemetry_and_needs_no_torch(yolox_nano, tmp_path):
    # Both libraries stay quiet where they see a CI variable, so the environment is as bare as a robot's.
    home = tmp_path / "home"
    home.mkdir()
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH") if name in os.environ}
    environment = kept | {"HOME": str(home), "TMPDIR": str(home), "OFTRACK_MODEL_DIR": str(yolox_nano.parent)}
    done = subprocess.run([sys.executable, "-c", TRACK], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "['onnxruntime', 'openvino']\n"
    assert {path.parent for path in home.rglob("*") if path.is_file()} == {home / ".cache/oftrack/engines"}


def test_a_signal_still_arrives_after_two_backends_have_ended():
    done = subprocess.run([sys.executable, "-c", INTERRUPT], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "interrupted\n")


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_openvino_agrees_with_onnxruntime_fresh_and_from_its_cache(yolox_nano, precision):
    settings = Settings(backend="openvino", precision=precision, input_pixels=16384, classes=("car", "person"))
    for _ in range(2):
        perception = Perception(settings)
        for plan in perception.plans(90, 160):
            if plan.name in ("detector-1", "encoder-1", "head-8", "describe-16"):
                graph = plan.graph()
                assert difference(perception.backend, plan.engine(), graph).within(tolerance(graph)), plan.name


@pytest.mark.parametrize("name", ["openvino", "onnxruntime"])
@pytest.mark.parametrize("background", [False, True])
def test_outputs_outlive_later_runs(name, background):
    graph = Graph("negate")
    graph.output("y", graph.op("Neg", graph.input("x", (2, 3))), (2, 3))
    engine = start_backend(name, threads=2).compile(graph.finish(), background=background)
    runs = [engine.run({"x": [np.full((1, 3), value, np.float32)] * 2}) for value in range(3)]
    assert [outputs["y"].sum() for outputs in runs] == [0, -6, -12]


@pytest.mark.parametrize("writeable", [False, True])
def test_openvino_leaves_its_inputs_alone(writeable):
    graph, values = Graph("twice"), np.full((2, 3), -1, np.float32)
    graph.output("y", graph.op("Neg", graph.op("Exp", graph.op("Relu", graph.input("x", (2, 3))))), (2, 3))
    values.flags.writeable = writeable
    assert start_backend("openvino").compile(graph.finish()).run({"x": values})["y"].sum() == values.sum() == -6


@pytest.mark.parametrize("name", ["openvino", "onnxruntime"])
def test_a_graph_that_does_not_load_is_one_line(name):
    graph = Graph("broken")
    graph.output("y", graph.op("Add", graph.input("x", (2, 3)), np.zeros(7, np.float32)), (2, 3))
    with pytest.raises(OFTrackError, match=rf"^{name} cannot load the broken model: .+$"):
        start_backend(name).compile(graph.finish())


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_cameras_that_run_side_by_side_get_the_tracks_that_each_gets_alone(yolox_nano, people, backend):
    chosen = {"backend": backend, "threads": 2, "input_pixels": 200_000, "classes": ("person",), "precision": "fp32"}
    alone, shared = (Perception(Settings(**chosen), cameras=cameras) for cameras in (1, 3))

    def track(perception, speed_px):
        tracker = Tracker(perception, **chosen)
        return [tracker.update(np.roll(people, n * speed_px, axis=1), n / 10)[0] for n in range(5)][-1]

    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(track, [shared] * 3, (-6, 0, 6)))
    assert (shared.backend.streams, shared.backend.threads) == (2, 1)
    for frame, speed_px in zip(together, (-6, 0, 6)):
        assert len(frame) >= 3
        np.testing.assert_allclose(frame.boxes, track(alone, speed_px).boxes, atol=0.05)
