import numpy as np
import onnx
import pytest

from oftrack_model.errors import OFTrackError
from oftrack_model.network.yolox.graph import convolutions


def graph(weight_from):
    text = f"""
    unit (float[1,1,4,4] image) => (float[1,1,2,2] result)
    <float[1] scale = {{3}}, float[1] shift = {{1}}, float[1] mean = {{4}}, float[1] variance = {{3}}>
    {{
        stored = Constant <value = float[1,1,1,1] {{2}}> ()
        weight = {weight_from} (stored)
        convolved = Conv <strides = [2, 2]> (image, weight)
        normed = BatchNormalization <epsilon = 1.0> (convolved, scale, shift, mean, variance)
        result = Sigmoid (normed)
    }}"""
    return onnx.parser.parse_graph(text)


def test_batch_norm_that_an_exporter_left_in_is_folded():
    (layer,) = convolutions(graph("Identity"))
    assert (layer.source, layer.stride, layer.feeds_sigmoid) == ("image", 2, True)
    np.testing.assert_allclose([layer.weight.item(), layer.bias.item()], [2 * 3 / 2, 1 - 4 * 3 / 2])


def test_computed_weights_are_refused():
    with pytest.raises(OFTrackError, match="quantised or computed"):
        convolutions(graph("Abs"))
