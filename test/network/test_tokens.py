import math

import numpy as np
import torch

from oftrack_model.network.tokens import Motion, sinusoidal


def test_sinusoidal_encoding_by_hand():
    encoded = sinusoidal(torch.tensor([0, math.pi / 6]), torch.tensor([1.0, 3.0]))
    np.testing.assert_allclose(encoded, [0, 0, 1, 1, 0.5, 1, math.sqrt(3) / 2, 0], atol=1e-6)


@torch.no_grad()
def test_motion_is_measured_from_the_origin():
    torch.manual_seed(0)
    motion = Motion(16)
    state, origin, shift = torch.tensor([[70.0, 40, 3, 4], [50, 45, 3, 4], [300, -20, 0, 0]])
    torch.testing.assert_close(motion(state + shift, origin + shift), motion(state, origin))
    assert not torch.allclose(motion(state + shift, origin), motion(state, origin), atol=0.01)
