import numpy as np
from scipy.special import expit

from oftrack_model.runtime.fast_silu import with_fast_silu
from oftrack_model.runtime.graphs import Graph
from oftrack_model.runtime.openvino_backend import OpenVinoBackend


def test_it_is_silu_everywhere():
    values = np.concatenate([np.linspace(-40, 40, 8001), [-1e30, -1e6, -1e3, -200]]).astype(np.float32)
    graph = Graph("silu")
    graph.output("y", graph.op("Mul", "x", graph.op("Sigmoid", graph.input("x", values.shape))), values.shape)
    rewritten = with_fast_silu(graph.finish())
    assert "Sigmoid" not in {node.op_type for node in rewritten.graph.node}
    found = OpenVinoBackend().load(rewritten)({"x": values})["y"]
    np.testing.assert_allclose(found, values * expit(values.astype(float)), atol=2e-5, rtol=0)
