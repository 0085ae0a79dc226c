import json

import pytest

from oftrack_model.errors import OFTrackError
from oftrack_model.training.coco import read_coco


def write(root, place="annotations", encoding="utf-8", **changes):
    stored = {
        "images": [{"id": 7, "file_name": "é 1.jpg"}, {"id": 3, "file_name": "empty.jpg"}],
        "categories": [{"id": 90, "name": "Forklift"}, {"id": 2, "name": "pallet"}],
        "annotations": [
            {"image_id": 7, "category_id": 90, "bbox": [1, 2, 30, 40.5]},
            {"image_id": 7, "category_id": 2, "bbox": [5, 5, 0, 9]},
            {"image_id": 7, "category_id": 2, "bbox": [0, 0, 9, 9], "iscrowd": 1},
        ],
    }
    for folder in ("annotations", place):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for image in stored["images"]:
        (root / place / image["file_name"]).touch()
    path = root / "annotations/instances_train.json"
    path.write_text(json.dumps(stored | changes, ensure_ascii=False), encoding)
    return path


@pytest.mark.parametrize("images", ["annotations", "train", "images", "images/train"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_stills_are_read_from_the_usual_layouts(images, encoding, tmp_path):
    first, second = read_coco(write(tmp_path, images, encoding))
    assert first.path == tmp_path / images / "é 1.jpg"
    assert first.boxes.tolist() == [[1, 2, 31, 42.5], [0, 0, 9, 9]]
    assert (first.class_names.tolist(), first.ignored.tolist()) == (["forklift", "pallet"], [False, True])
    assert second.boxes.shape == (0, 4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"images": []}, "lists no images"),
        ({"images": [{"id": 7, "file_name": "gone.jpg"}]}, "gone.jpg"),
        ({"images": [{"id": 7, "file_name": "empty.jpg"}, {"id": 8, "file_name": "gone.jpg"}]}, "gone.jpg"),
        ({"images": [{"id": 3, "file_name": "empty.jpg"}]}, "image 7"),
        ({"annotations": [{"image_id": 7, "category_id": 2}]}, "'bbox' is missing"),
        ({"annotations": [{"image_id": 7, "category_id": 2, "bbox": [1, 2]}]}, "not a COCO"),
    ],
)
def test_faults_are_named(changes, cause, tmp_path):
    with pytest.raises(OFTrackError, match=cause):
        read_coco(write(tmp_path, **changes))
