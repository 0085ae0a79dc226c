from importlib.util import find_spec

import pytest

from oftrack_model import OFTrackError
from oftrack_model.boxes import iou


@pytest.fixture(autouse=True)
def installed(unavailable):
    if not find_spec("transformers"):
        unavailable("the extra 'huggingface' is not installed")


def test_detr_finds_the_people_that_yolox_finds(perceive, people, detect, unavailable):
    try:
        perception = perceive(detector="hf:facebook/detr-resnet-50", classes=("person",), threads=0)
    except OFTrackError as error:
        unavailable(str(error))
    found, expected = detect(perception, people), detect(perceive(classes=("person",), min_score=0.6), people)
    assert {perception.class_names[each] for each in found.class_ids} == {"person"}
    assert len(expected) >= 4 and iou(expected.boxes[:, None], found.boxes).max(axis=1).min() > 0.5


def test_a_folder_that_is_not_a_model_is_named(perceive, tmp_path):
    with pytest.raises(OFTrackError, match=f"cannot load hf:{tmp_path}"):
        perceive(detector=f"hf:{tmp_path}")
