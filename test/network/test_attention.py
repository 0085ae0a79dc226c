import numpy as np
import pytest
import torch
from torch import nn

from oftrack_model.network.attention import AttentionLayer, SpatialAttention, TemporalAttention


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def reached(attend, frame, row):
    """Which of 3 frames by 4 objects change when one token does."""
    tokens = torch.randn(1, 3, 4, 16)
    changed = tokens.clone()
    changed[0, frame, row] = torch.randn(16)
    return ((attend(changed) - attend(tokens))[0].abs().amax(dim=-1) > 1e-6).int().tolist()


def test_a_layer_equals_pytorchs_transformer_layer():
    layer = AttentionLayer(16, 4)
    theirs = nn.TransformerEncoderLayer(16, 4, 32, dropout=0, batch_first=True, norm_first=True)
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = layer.qkv.weight, layer.qkv.bias
    theirs.self_attn.out_proj, theirs.linear1, theirs.linear2 = layer.out, layer.mlp[1], layer.mlp[3]
    tokens, valid = torch.randn(2, 5, 16), torch.tensor([[1.0, 1, 0, 1, 0], [0, 1, 1, 1, 1]])
    ours = layer(tokens, TemporalAttention.bias(valid.T[None]))
    torch.testing.assert_close(ours, theirs(tokens, src_key_padding_mask=valid == 0))


@pytest.mark.parametrize(
    ("flag", "across_frames", "across_objects"),
    [
        (1, [[0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 1, 0]], [[0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0]]),
        (0, [[0, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]], [[0, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]),
    ],
)
def test_a_token_reaches_its_object_or_its_frame_unless_it_is_masked(flag, across_frames, across_objects):
    temporal, spatial, valid = TemporalAttention(16, 4, 2), SpatialAttention(16, 4, 2), torch.ones(1, 3, 4)
    valid[0, 1, 2] = flag
    centres = torch.rand(1, 3, 4, 2) * 100
    assert reached(lambda tokens: temporal(tokens, temporal.bias(valid), []), 1, 2) == across_frames
    assert reached(lambda tokens: spatial(tokens, spatial.bias(centres, valid)), 1, 2) == across_objects


def test_remembering_the_past_equals_causal_attention_over_all_frames():
    temporal, tokens = TemporalAttention(16, 4, 3), torch.randn(1, 5, 2, 16)
    valid = torch.tensor([[1.0, 0], [0, 0], [1, 1], [1, 1], [1, 1]])[None]
    causal = torch.zeros(5, 5)
    causal[:4, 4] = -torch.inf
    whole = temporal(tokens, temporal.bias(valid) + causal, [])
    cached = temporal(tokens[:, 4:], temporal.bias(valid), temporal.remember(tokens[:, :4], valid[:, :4]))
    torch.testing.assert_close(cached, whole[:, 4:])


def test_the_spatial_bias_falls_with_distance_by_each_heads_reach():
    bias = SpatialAttention(12, 3, 1).bias(torch.tensor([[[[0.0, 0], [48, 16]]]]), torch.ones(1, 1, 2))
    np.testing.assert_allclose(bias[0], [[[0, 0], [0, 0]], [[0, -0.5], [-0.5, 0]], [[0, -2], [-2, 0]]])
