from hashlib import sha256

from oftrack_model.cli.main import main
from oftrack_model.runtime.downloads import SHA256
from oftrack_model.runtime.openvino_backend import OpenVinoBackend

SMALL = ["--input-pixels", "16384", "--no-flow", "--threads", "1"]


def test_a_backend_that_disagrees_fails_the_check(yolox_nano, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert main(["doctor", *SMALL, "--backend", "openvino"]) == 0
    text = capsys.readouterr().out
    assert f"found    detector: {yolox_nano}" in text and text.count("  ok\n") == 6
    load = OpenVinoBackend.load

    def faulty(backend, graph):
        function = load(backend, graph)
        return lambda inputs: {name: values * 1.1 for name, values in function(inputs).items()}

    monkeypatch.setattr(OpenVinoBackend, "load", faulty)
    assert main(["doctor", *SMALL, "--backend", "openvino"]) == 1
    assert capsys.readouterr().out.count("DISAGREES") == 6


def test_a_fresh_install_fetches_the_detector_or_fails(yolox_nano, capsys, monkeypatch, tmp_path):
    for variable in ("XDG_CACHE_HOME", "OFTRACK_MODEL_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setenv("OFTRACK_MODEL_URL", tmp_path.as_uri())
    assert main(["doctor", *SMALL, "--backend", "onnxruntime"]) == 1
    text = capsys.readouterr().out
    assert "missing  detector: cannot download" in text and "OFTRACK_MODEL_DIR" in text and "encoder-1" in text
    monkeypatch.setenv("OFTRACK_MODEL_URL", yolox_nano.parent.as_uri())
    monkeypatch.setitem(SHA256, yolox_nano.name, sha256(yolox_nano.read_bytes()).hexdigest())
    assert main(["doctor", *SMALL, "--backend", "onnxruntime"]) == 0
    assert "detector-1" in capsys.readouterr().out
