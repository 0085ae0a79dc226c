from types import SimpleNamespace

import numpy as np
import pytest

from oftrack_model.runtime.buckets import Engines, batches, spatial_groups


@pytest.mark.parametrize("count", [0, 1, 64, 65, 129, 1000])
def test_groups_are_few_and_hold_each_point_once(count):
    groups = spatial_groups(np.random.default_rng(count).random((count, 2)))
    assert len(groups) == -(-count // 64)
    assert all(len(group) <= 64 for group in groups)
    assert sorted(row for group in groups for row in group) == list(range(count))


def test_groups_are_neighbours():
    points = np.random.default_rng(0).random((100, 2))
    points[::2, 1] += 50
    assert {frozenset(group % 2) for group in spatial_groups(points)} == {frozenset([0]), frozenset([1])}


def test_only_a_gpu_batches():
    def sizes(on_device):
        return [(len(some), size) for some, size in batches(range(11), SimpleNamespace(on_device=on_device))]

    assert (sizes(True), sizes(False)) == ([(8, 8), (3, 4)], [(1, 1)] * 11)


def test_engines_are_compiled_once_and_the_stalest_is_dropped():
    compiled = []
    engines = Engines(SimpleNamespace(compile=lambda graph, *_: compiled.append(graph) or graph), str, limit=2)
    assert [engines(size) for size in (1, 2, 1, 3, 1, 2)] == list("121312")
    assert compiled == list("1232")


def test_heavy_engines_push_more_out():
    compiled = []
    backend = SimpleNamespace(compile=lambda graph, *_: compiled.append(graph) or graph)
    engines = Engines(backend, str, limit=10, weight=int)
    assert [engines(size) for size in (1, 2, 3, 1, 9, 1, 3)] == list("1231913")
    assert compiled == list("12393")
