"""The graphs, fresh and shipped, against the PyTorch modules that they come from."""

from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from oftrack_model.manifest import SHIPPED, Manifest
from oftrack_model.network.export import export
from oftrack_model.network.flow_head import Guess, Past
from oftrack_model.network.model import WEIGHTS_FILE, FlowModel, read_tensors
from oftrack_model.settings.network import NetworkSettings

GRAPHS = ("encoder", "head", "describe")
PAPER = {"grid": 1, "steps_px": (4, 8, 16, 32), "resample_queries": True, "iterations": 6}
FRESH = {
    "default": Manifest(NetworkSettings()),
    "paper": Manifest(NetworkSettings(**PAPER, temporal_layers=6, spatial_layers=6, width=32), (24, 40)),
}


@pytest.fixture(scope="module", params=[*FRESH, "standalone", "shared"])
def weights(request, tmp_path_factory):
    folder = SHIPPED / request.param
    if request.param in FRESH:
        torch.manual_seed(0)
        folder = tmp_path_factory.mktemp("weights")
        export(FlowModel(FRESH[request.param]), folder)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = {name: onnxruntime.InferenceSession(folder / f"{name}.onnx", options) for name in GRAPHS}

    def run(graph, **inputs):
        return sessions[graph].run(None, {name: value.numpy() for name, value in inputs.items()})

    model = FlowModel(Manifest.read(folder))
    model.load_state_dict(read_tensors(folder / WEIGHTS_FILE))
    return SimpleNamespace(folder=folder, model=model.eval(), run=run)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)
    with torch.no_grad():
        yield


def encoder_inputs(model, frames, height, width):
    if trunk := model.manifest.trunk_channels:
        return {f"stride{s}": torch.rand(frames, each, height // s, width // s) for s, each in zip((8, 16), trunk)}
    return {"image": torch.rand(frames, 3, height, width) * 255}


def head_inputs(model, objects, frames, past, height, width):
    features = model.encoder(*encoder_inputs(model, frames, height, width).values())
    corners = torch.rand(objects, 2) * torch.tensor([width, height]) - 10
    origins = torch.cat([corners, corners + 15 + torch.rand(objects, 2) * 40], dim=1)
    return {
        "features": features,
        "queries": model.head.sample_queries(features[:1], origins[None]).flatten(2)[0],
        "origins": origins,
        "starts": origins[:, None] + torch.randn(objects, frames, 4),
        "times": torch.arange(frames).expand(objects, -1) * 0.1,
        "known": (torch.rand(objects, frames) < 0.3).float(),
        "valid": torch.ones(objects, frames),
        "past_tokens": torch.randn(objects, past, model.manifest.network.width),
        "past_boxes": origins[:, None] + torch.randn(objects, past, 4),
        "past_times": -torch.rand(objects, past),
        "past_valid": (torch.rand(objects, past) < 0.7).float(),
    }


@pytest.mark.parametrize(("frames", "height", "width"), [(1, 32, 32), (3, 128, 64)])
def test_the_encoder_equals_pytorch(weights, frames, height, width):
    inputs = encoder_inputs(weights.model, frames, height, width)
    expected = weights.model.encoder(*inputs.values())
    np.testing.assert_allclose(weights.run("encoder", **inputs)[0], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("sizes", [(1, 1, 1, 32, 32), (7, 1, 7, 64, 224), (2, 8, 1, 160, 96), (70, 2, 3, 96, 128)])
def test_every_iteration_of_the_head_equals_pytorch(weights, sizes):
    head, inputs = weights.model.head, head_inputs(weights.model, *sizes)
    features, queries = inputs["features"][None], inputs["queries"].reshape(1, 1, sizes[0], head.settings.grid**2, -1)
    by_frame = {name: value.transpose(0, 1)[None] for name, value in inputs.items()}
    guess = Guess(inputs["origins"][None], *(by_frame[name] for name in Guess._fields[1:]))
    past = Past(*(by_frame[f"past_{name}"] for name in Past._fields))
    estimates = head(features, head.correlate(features, queries), queries, guess, past)
    expected = [values for each in estimates for values in (each.boxes, each.logits.sigmoid(), each.tokens)]
    for answer, values in zip(weights.run("head", **inputs), expected, strict=True):
        np.testing.assert_allclose(answer, values[0].transpose(0, 1), atol=5e-3, rtol=1e-3)


@pytest.mark.parametrize("objects", [1, 9])
def test_descriptions_equal_pytorch(weights, objects):
    inputs = head_inputs(weights.model, objects, 1, 1, 64, 128)
    queries, embeddings = weights.run("describe", features=inputs["features"], boxes=inputs["origins"])
    np.testing.assert_allclose(queries, inputs["queries"], atol=1e-5)
    np.testing.assert_allclose(
        embeddings, weights.model.embedding(inputs["features"], inputs["origins"][None])[0], atol=1e-5
    )
    np.testing.assert_allclose(np.linalg.norm(embeddings, axis=1), 1, atol=1e-5)


def test_padding_changes_nothing_whatever_it_holds(weights):
    padded = head_inputs(weights.model, 8, 4, 5, 96, 128)
    padded["valid"][3:], padded["valid"][:, 2:], padded["past_valid"][:, 3:] = 0, 0, 0
    plain = {"features": padded["features"][:2], "queries": padded["queries"][:3], "origins": padded["origins"][:3]}
    plain |= {name: padded[name][:3, : 3 if name.startswith("past") else 2] for name in padded.keys() - plain.keys()}
    for small, large in zip(weights.run("head", **plain), weights.run("head", **padded)):
        np.testing.assert_allclose(large[:3, :2], small, atol=5e-3, rtol=1e-3)


def test_known_boxes_stay_and_the_others_move(weights):
    inputs = head_inputs(weights.model, 6, 4, 1, 96, 128)
    moved = np.abs(weights.run("head", **inputs)[-3] - inputs["starts"].numpy()).max(axis=2) > 1e-3
    np.testing.assert_array_equal(moved, inputs["known"] == 0)


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs_keep_within_tensorrts_limits(weights, name):
    model = onnx.load(weights.folder / f"{name}.onnx")
    assert [(each.domain, each.version) for each in model.opset_import] == [("", 17)]
    assert not {node.op_type for node in model.graph.node} & {"If", "Loop", "Scan", "NonZero"}
    sampled = [node.input[0] for node in model.graph.node if node.op_type == "GridSample"]
    assert bool(sampled) == (name != "encoder")
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    ranks = {each.name: len(each.type.tensor_type.shape.dim) for each in (*inferred.input, *inferred.value_info)}
    assert all(ranks[each] == 4 for each in sampled)
