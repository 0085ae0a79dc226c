"""Our in-memory scores against TrackEval's own, from files."""

import numpy as np
import pytest
import trackeval

from oftrack_model.boxes import sizes
from oftrack_model.evaluation.events import events, histories
from oftrack_model.evaluation.metrics import score
from oftrack_model.evaluation.truth import Truth
from oftrack_model.formats import kitti, mot, read_labels
from oftrack_model.objects import TrackedFrame


def spoilt(labels, count):
    """Tracks on every kind of label, distractors too, with noise, gaps and changes of ID."""
    random = np.random.default_rng(0)
    rows = labels[random.random(len(labels)) < 0.8]
    rows.ids = np.where(rows.ids < 0, 90_000 + np.arange(len(rows)), rows.ids + 1 + 1000 * (rows.frames // 30))
    rows.boxes = (rows.boxes + random.normal(0, 0.06, (len(rows), 4)) * np.tile(sizes(rows.boxes), 2)).round(2)
    for index, span in enumerate(rows.spans(range(count))):
        here = rows[span]
        yield TrackedFrame(index, 0.0, here.ids, here.boxes, here.scores, 0 * here.ids, *[here.scores] * 4)


@pytest.mark.parametrize(
    ("labels", "target", "benchmark"),
    [
        ("val/kitti/label_02/0001.txt", "car", "kitti"),
        ("val/kitti/label_02/0001.txt", "pedestrian", "kitti"),
        ("val/mot/MOT16-09/gt/gt.txt", "pedestrian", "MOT16"),
        ("val/mot/TUD-Campus/gt/gt.txt", "pedestrian", "MOT15"),
        ("train/mot/TUD-Stadtmitte/gt/gt.txt", "pedestrian", "MOT15"),
    ],
)
def test_scores_equal_trackevals_on_the_files_that_we_write(data, tmp_path, labels, target, benchmark):
    rows = read_labels(data / labels)
    count = int(rows.frames.max()) + 1
    tracked, writer = list(spoilt(rows, count)), kitti if benchmark == "kitti" else mot
    for name, text in {
        "label_02/0.txt": (data / labels).read_text(),
        "run/data/0.txt": "".join(writer.lines(frame, [target]) for frame in tracked),
        "evaluate_tracking.seqmap.training": f"0 empty 000000 {count:06d}\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    config = {"GT_FOLDER": str(tmp_path), "TRACKERS_FOLDER": str(tmp_path), "TRACKERS_TO_EVAL": ["run"]}
    if benchmark == "kitti":
        dataset = trackeval.datasets.Kitti2DBox(config)
    else:
        layout = {"SKIP_SPLIT_FOL": True, "SEQ_INFO": {"0": count}, "GT_LOC_FORMAT": "{gt_folder}/label_02/{seq}.txt"}
        dataset = trackeval.datasets.MotChallenge2DBox(config | layout | {"BENCHMARK": benchmark})
    theirs = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("run", "0"), target)
    clear, truth = trackeval.metrics.CLEAR().eval_sequence(theirs), Truth(rows, range(count))
    ours = score(truth, tracked, target)
    assert ours["HOTA"] == pytest.approx(100 * trackeval.metrics.HOTA().eval_sequence(theirs)["HOTA"].mean(), abs=1e-4)
    assert (ours["switches"], ours["misses"], ours["false_boxes"]) == (clear["IDSW"], clear["CLR_FN"], clear["CLR_FP"])

    paired = truth.pair(read_labels(tmp_path / "run/data/0.txt"), target)
    found = [event for history in histories(paired).values() for event in events(history)]
    assert sum(event.kind == "switch" for event in found) == clear["IDSW"]
    assert sum(event.cost for event in found if event.kind == "miss") == clear["CLR_FN"]
