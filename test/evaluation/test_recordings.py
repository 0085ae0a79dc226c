"""`oftrack eval` on bags."""

import numpy as np
import pytest

from oftrack_model.cli.main import main
from oftrack_model.evaluation.recordings import match_stamps
from oftrack_model.formats import read_labels
from oftrack_model.io.bags.definitions import types
from oftrack_model.io.bags.writer import header_of, open_bag
from oftrack_model.io.frames import Origin
from oftrack_model.io.messages import boxes_message

EPOCH_NS = 1_700_000_000 * 10**9


@pytest.fixture(scope="module")
def walk_bag(walk, tmp_path_factory):
    path = tmp_path_factory.mktemp("bags") / "walk"
    assert main(["convert", str(walk), "--out", str(path)]) == 0
    return path


def record(path, topics, start_ns=0):
    """As a recorder would: `topics` maps each to a text file and the frames that are published, 30 ms late."""
    with open_bag(path) as bag:
        for topic, (text, frames) in topics.items():
            labels = read_labels(text)
            for frame, span in zip(frames, labels.spans(frames)):
                rows, stamp_ns = labels[span], start_ns + frame * 10**8
                ids, header = [f"object-{each}" for each in rows.ids], header_of(Origin(stamp_ns, "camera", 0))
                message = boxes_message(types, header, ids, rows.boxes, rows.scores, ["Person"] * len(rows))
                bag.write(topic, stamp_ns + 30 * 10**6, message)
    return path


def test_text_and_bags_score_alike_on_either_side(evaluate, walk, walk_bag, flawed, tmp_path):
    recorded = record(tmp_path / "run", {"/tracks": (flawed, range(40))})
    runs = [evaluate(results, "--truth", truth) for results in (flawed, recorded) for truth in (walk, walk_bag)]
    assert [run["HOTA"] for run in runs] == pytest.approx([runs[0]["HOTA"]] * 4)
    assert (runs[3]["switches"], runs[3]["dropped"], runs[3]["latency_ms"]) == (1, 0, pytest.approx(30))


def test_dropped_frames_are_misses(evaluate, walk, walk_bag, tmp_path):
    frames = [frame for frame in range(40) if frame not in (0, 1, 17)]
    recorded = record(tmp_path / "run", {"/tracks": (walk / "gt/gt.txt", frames)})
    for truth in (walk, walk_bag):
        figures = evaluate(recorded, "--truth", truth)
        assert (figures["dropped"], figures["misses"], figures["false_boxes"]) == (3, 6, 0)


def test_one_bag_with_both_topics_and_a_few_labelled_frames(evaluate, oftrack, walk, flawed, tmp_path):
    topics = {"/a": (flawed, range(40)), "/b": (flawed, range(40)), "/labels": (walk / "gt/gt.txt", [3, 12, 13, 35])}
    bag = record(tmp_path / "all", topics, EPOCH_NS)
    figures = evaluate(bag, "--truth", bag, "--topic", "a", "--truth-topic", "labels")
    assert [figures[name] for name in ("frames", "dropped", "misses", "switches")] == [4, 0, 2, 1]
    status, said = oftrack("eval", bag, "--truth", bag, "--truth-topic", "labels")
    assert status == 1 and "choose one with --topic" in said


def test_another_clock_is_assumed_to_start_at_the_first_frame_only_for_text(
    evaluate, oftrack, walk, walk_bag, tmp_path
):
    recorded = record(tmp_path / "run", {"/tracks": (walk / "gt/gt.txt", [0, 1, 2, *range(5, 40)])}, EPOCH_NS)
    (tmp_path / "loose.txt").write_bytes((walk / "gt/gt.txt").read_bytes())
    for truth in (walk, tmp_path / "loose.txt"):
        figures = evaluate(recorded, "--truth", truth)
        assert (figures["dropped"], figures["misses"]) == (2, 4) and "taken as the first frame" in figures["said"]
    status, said = oftrack("eval", recorded, "--truth", walk_bag)
    assert status == 1 and "no stamp in" in said


def test_a_bags_truth_is_not_taken_for_its_results(oftrack, walk_bag):
    status, said = oftrack("eval", walk_bag, "--truth", walk_bag)
    assert status == 1 and "has no tracks topic" in said


def test_a_frame_takes_only_its_nearest_message():
    timeline = np.array([0, 0.1, np.nan, 0.3, 0.4])
    assert match_stamps(np.array([0.001, 0.09, 0.1, 0.2, 0.35, 0.4]), timeline).tolist() == [0, -1, 1, -1, -1, 4]
