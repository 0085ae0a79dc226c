import numpy as np
import torch

from oftrack_model.network.target_sampling import BoxGrid, sample

FEATURES = torch.tensor([[[[0.0, 10, 40], [100, 130, 190]], [[1, 1, 1], [3, 3, 3]]]])  # cell centres at 4, 12, 20 px


def test_the_papers_query_is_the_bilinear_sample_at_the_centre():
    # Centre (6, 10): a quarter of the way across and three quarters down. 2.5 above and 107.5 below give 81.25.
    queries = sample(FEATURES, BoxGrid(1, 1)(torch.tensor([[[2.0, 5, 10, 15], [16, 0, 24, 8]]])))
    np.testing.assert_allclose(queries[0, :, 0], [[81.25, 2.5], [40, 1]], atol=1e-4)


def test_a_point_outside_the_image_takes_the_nearest_edge():
    np.testing.assert_allclose(sample(FEATURES, torch.tensor([[[[-50.0, 4], [500, 500]]]]))[0, 0], [[0, 1], [190, 3]])


def test_grid_points_are_the_centres_of_equal_cells_row_by_row():
    points = BoxGrid(2, 3)(torch.tensor([10.0, 100, 70, 140]))
    np.testing.assert_allclose(points, [[20, 110], [40, 110], [60, 110], [20, 130], [40, 130], [60, 130]], atol=1e-4)
