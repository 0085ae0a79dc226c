from oftrack_model.cli.main import main
from oftrack_model.runtime.openvino_backend import OpenVinoBackend

SMALL = ["--input-pixels", "16384", "--no-flow", "--threads", "1"]


def test_a_backend_that_disagrees_fails_the_check(yolox_nano, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert main(["doctor", *SMALL, "--backend", "openvino"]) == 0
    text = capsys.readouterr().out
    assert f"found    detector: {yolox_nano}" in text and text.count("  ok\n") == 5
    load = OpenVinoBackend.load

    def faulty(backend, graph):
        function = load(backend, graph)
        return lambda inputs: {name: values * 1.1 for name, values in function(inputs).items()}

    monkeypatch.setattr(OpenVinoBackend, "load", faulty)
    assert main(["doctor", *SMALL, "--backend", "openvino"]) == 1
    assert capsys.readouterr().out.count("DISAGREES") == 5


def test_a_missing_detector_has_a_fix_and_is_not_downloaded(capsys, monkeypatch, tmp_path):
    for variable in ("XDG_CACHE_HOME", "OFTRACK_MODEL_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setenv("OFTRACK_MODEL_URL", tmp_path.as_uri())
    assert main(["doctor", *SMALL, "--backend", "onnxruntime"]) == 0
    text, notices = capsys.readouterr()
    assert "missing  detector: yolox_nano.onnx" in text and "fix: the first" in text and "encoder-1" in text
    assert "downloading" not in notices
