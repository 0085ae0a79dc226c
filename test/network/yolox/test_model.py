import pytest
import torch

from oftrack_model.network.yolox.model import Size, Yolox

NANO = Size(16, 1, depthwise=True)


@pytest.mark.parametrize(
    ("size", "millions"),
    [
        (NANO, 0.91),
        (Size(24, 1), 5.06),
        (Size(32, 1), 9.0),
        (Size(48, 2), 25.3),
        (Size(64, 3), 54.2),
        (Size(80, 4), 99.1),
    ],
)
def test_sizes_have_the_published_parameter_counts(size, millions):
    with torch.device("meta"):
        model = Yolox(size, 80)
    assert sum(parameter.numel() for parameter in model.parameters()) / 1e6 == pytest.approx(millions, rel=0.005)


def test_keys_are_those_of_official_checkpoints():
    state = Yolox(NANO, 80).state_dict()
    assert state["backbone.backbone.stem.conv.conv.weight"].shape == (16, 12, 3, 3)
    assert state["backbone.backbone.dark3.1.m.2.conv2.dconv.bn.running_var"].shape == (32,)
    assert state["backbone.backbone.dark5.1.conv2.conv.weight"].shape == (256, 512, 1, 1)
    assert state["backbone.bu_conv1.pconv.bn.num_batches_tracked"].shape == ()
    assert state["head.cls_preds.2.bias"].shape == (80,)


def test_trunk_and_rest_make_the_whole():
    model, image = Yolox(Size(4, 1), 2), torch.rand(2, 3, 64, 96) * 255
    stride8, stride16 = model.trunk(image)
    assert (stride8.shape, stride16.shape, model.trunk_channels) == ((2, 16, 8, 12), (2, 32, 4, 6), (16, 32))
    logits = model.logits(stride8, stride16)
    assert logits.shape == (2, 96 + 24 + 6, 7)
    torch.testing.assert_close(model(image), torch.cat([logits[..., :4], logits[..., 4:].sigmoid()], -1))


def test_chosen_classes_keep_their_scores_and_new_ones_start_low():
    model, image = Yolox(Size(4, 1), 3), torch.rand(1, 3, 32, 32) * 255
    for layer in model.head.cls_preds:
        torch.nn.init.normal_(layer.bias)
    before = model(image)
    model.choose_classes([2, None])
    after = model(image)
    torch.testing.assert_close(after[..., :6], before[..., [0, 1, 2, 3, 4, 7]])
    assert after.shape[-1] == 7 and after[..., 6].max() < 0.02
