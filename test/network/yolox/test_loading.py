import fractions

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from oftrack_model.errors import OFTrackError
from oftrack_model.network.yolox.export import export_yolox
from oftrack_model.network.yolox.loading import load_yolox
from oftrack_model.network.yolox.model import Size, Yolox


def picture(side):
    coarse = torch.rand(1, 3, 16, 16, generator=torch.Generator().manual_seed(0)) * 255
    return torch.nn.functional.interpolate(coarse, (side, side), mode="bilinear")


def test_modules_give_the_graphs_output_in_training_mode_too(yolox_nano):
    image = picture(416)
    session = onnxruntime.InferenceSession(yolox_nano)
    (expected,) = session.run(None, {session.get_inputs()[0].name: image.numpy()})
    model = load_yolox(yolox_nano)
    assert (model.size, model.classes) == (Size(16, 1, depthwise=True), 80)
    with torch.no_grad():
        np.testing.assert_allclose(model(image), expected, atol=1e-3)
        np.testing.assert_allclose(model.train()(image), expected, atol=1e-3)


def test_every_loaded_weight_learns(yolox_nano):
    model = load_yolox(yolox_nano).train()
    model.logits(*model.trunk(picture(64))).square().sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in model.parameters())


def test_names_and_order_of_nodes_do_not_matter(yolox_nano, tmp_path):
    exported = onnx.compose.add_prefix(onnx.load(yolox_nano), "other/")
    nodes = list(exported.graph.node)
    del exported.graph.node[:]
    exported.graph.node.extend(nodes[position] for position in np.random.default_rng(0).permutation(len(nodes)))
    onnx.save(exported, tmp_path / "shuffled.ONNX")
    torch.testing.assert_close(load_yolox(tmp_path / "shuffled.ONNX").state_dict(), load_yolox(yolox_nano).state_dict())


@pytest.mark.parametrize("size", [Size(4, 2), Size(4, 1, depthwise=True)])
@pytest.mark.parametrize("bare", [False, True])
def test_checkpoints_load_as_the_official_trainer_saves_them(size, bare, tmp_path):
    state = Yolox(size, 3).state_dict()
    torch.save(state if bare else {"model": state, "start_epoch": 3, "best_ap": np.float64(0.4)}, tmp_path / "own.pth")
    model = load_yolox(tmp_path / "own.pth")
    assert (model.size, model.classes) == (size, 3)
    torch.testing.assert_close(model.state_dict(), state)


@pytest.mark.parametrize("name", ["bytetrack.pth.tar", "bytetrack.onnx"])
def test_a_model_for_normalised_rgb_is_made_to_take_pixels(name, yolox_nano, tmp_path):
    model, image = load_yolox(yolox_nano).requires_grad_(False), picture(64)
    model.backbone.backbone.stem.conv.conv.weight.mul_(58)
    torch.save({"model": model.state_dict()}, tmp_path / "bytetrack.pth.tar")
    export_yolox(model, tmp_path / "bytetrack.onnx", [str(number) for number in range(80)])
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    expected = model.backbone.backbone.stem((image.flip(1) / 255 - mean) / deviation)
    found = load_yolox(tmp_path / name).backbone.backbone.stem(image)
    torch.testing.assert_close(found[..., 1:-1, 1:-1], expected[..., 1:-1, 1:-1], atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ({"model": fractions.Fraction(1, 2)}, "objects other than weights"),
        ({"model": {"fc.weight": torch.zeros(1)}}, "layers of YOLOX"),
        ([1, 2], "layers of YOLOX"),
    ],
)
def test_other_checkpoints_are_refused(saved, cause, tmp_path):
    torch.save(saved, tmp_path / "other.pth")
    with pytest.raises(OFTrackError, match=cause):
        load_yolox(tmp_path / "other.pth")


@pytest.mark.parametrize("name", ["broken.onnx", "broken.pth"])
@pytest.mark.parametrize("content", [None, b"", b"<html>Not found</html>"])
def test_missing_and_damaged_files_are_named(name, content, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(OFTrackError, match=name):
        load_yolox(tmp_path / name)


def test_another_activation_is_refused(yolox_nano, tmp_path):
    exported = onnx.load(yolox_nano)
    next(node for node in exported.graph.node if node.op_type == "Sigmoid").op_type = "HardSigmoid"
    onnx.save(exported, tmp_path / "hard.onnx")
    with pytest.raises(OFTrackError, match="SiLU"):
        load_yolox(tmp_path / "hard.onnx")
