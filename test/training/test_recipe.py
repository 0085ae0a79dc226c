from pathlib import Path

import pytest

from oftrack_model.errors import OFTrackError
from oftrack_model.training.recipe import Recipe

RECIPES = Path(__file__).parents[2] / "config/train"


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_recipe_loads_and_flags_override_it(path):
    assert Recipe.resolve(path, {"steps": "7"}).steps == 7


@pytest.mark.parametrize(("name", "curvature"), [("mot17", 0.5), ("mot20", 0.5), ("dancetrack", 0.1), ("kitti", 0.5)])
def test_the_papers_recipes_have_its_figures(name, curvature):
    first, second = (Recipe.resolve(RECIPES / f"{name}.yaml", {"stage": stage}) for stage in ("1", "2"))
    assert (first.temporal_layers, first.spatial_layers, first.iterations, first.curvature) == (6, 6, 6, curvature)
    assert (first.crop_width, first.crop_height, first.batch, first.learning_rate) == (1440, 800, 16, 1e-4)
    assert (first.frames, first.masked, first.max_interval, first.forward_share) == (8, 6, 3, 0)
    assert (second.forward_share, second.max_interval, second.detection_weight, second.flow_weight) == (1, 6, 1, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rte: 0.1", "did you mean 'learning_rate'"),
        ("steps: 1\nstage_two: {gama: 1}", "did you mean 'gamma'"),
        ("stage_two: 3", "stage_two must hold"),
        ("crop_width: 100", "multiple of 32"),
    ],
)
def test_mistakes_are_named(text, cause, tmp_path):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(OFTrackError, match=cause):
        Recipe.resolve(tmp_path / "recipe.yaml", {})
