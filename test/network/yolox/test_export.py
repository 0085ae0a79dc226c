import json

import numpy as np
import onnxruntime
import pytest
import torch

from oftrack_model.errors import OFTrackError
from oftrack_model.network.yolox.blocks import Unit
from oftrack_model.network.yolox.export import export_yolox
from oftrack_model.network.yolox.loading import load_yolox
from oftrack_model.network.yolox.model import Size, Yolox


def test_export_runs_at_any_size_carries_its_names_and_loads_again(tmp_path):
    torch.manual_seed(0)
    model = Yolox(Size(4, 2), 2)
    for unit in (module for module in model.modules() if isinstance(module, Unit)):
        torch.nn.init.kaiming_normal_(unit.conv.weight)  # so that the image reaches the output
        unit.bn.running_var.uniform_(1, 1.5)
        unit.bn.running_mean.normal_(std=0.1)
    export_yolox(model, tmp_path / "own.onnx", ["forklift", "café table"])
    session = onnxruntime.InferenceSession(tmp_path / "own.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["class_names"]) == ["forklift", "café table"]
    image = torch.rand(2, 3, 96, 160) * 255
    with torch.no_grad():
        np.testing.assert_allclose(session.run(None, {"images": image.numpy()})[0], model(image), atol=1e-3)
        np.testing.assert_allclose(load_yolox(tmp_path / "own.onnx")(image), model(image), atol=1e-3)


def test_names_must_match_the_classes(tmp_path):
    with pytest.raises(OFTrackError, match="2 classes, but 1 names"):
        export_yolox(Yolox(Size(4, 1), 2), tmp_path / "own.onnx", ["forklift"])
