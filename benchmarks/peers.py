"""OFTrack beside the trackers of the `trackers` package, on the CPU.

    python benchmarks/peers.py DATA/val [--frames N] [--plot FILE.svg]

First HOTA on our detections, at three frame rates. Then speed, with each peer at the setting that was best for it.
DATA/val is a labelled MOT or KITTI sequence, or holds several. Rates are geometric means, and HOTA is the plain mean.
Needs the extras openvino, eval and dev.
"""

import argparse
from pathlib import Path

import peers_accuracy
import peers_speed
from peers_footage import Footage
from peers_pipelines import SETTINGS

from oftrack_model import OFTrackError, Settings
from oftrack_model.cli.flags import positive
from oftrack_model.evaluation.sequences import find_labelled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--frames", type=positive, metavar="N", help="only the first N of each sequence")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--accuracy", action="store_true", help="the accuracy tables alone")
    output.add_argument("--plot", type=Path, metavar="FILE", help="write HOTA against speed as an SVG")
    parser.add_argument("--detector", metavar="D", help="with --accuracy: whose detections every tracker gets")
    parser.add_argument("--fp32", action="store_true", help="time every pipeline in fp32, as on a CPU without bf16")
    for peer in ("botsort", "bytetrack"):
        about = "its setting when timed; with both peers' given, the accuracy tables are left out"
        parser.add_argument(f"--{peer}", choices=SETTINGS, help=about)
    arguments = parser.parse_args()
    if arguments.detector and not arguments.accuracy:
        parser.error("--detector needs --accuracy")
    footage = [Footage(sequence, arguments.frames) for sequence in find_labelled(arguments.data)]
    for each in footage:
        height, width = each.size
        print(f"- {each.name}: {len(each.indices)} frames of {width}x{height} at {each.fps:g} Hz, {each.target}")
    print()
    botsort, bytetrack = arguments.botsort, arguments.bytetrack
    if arguments.accuracy or not (botsort and bytetrack):
        detector = arguments.detector or Settings.detector
        best = peers_accuracy.report({each.name: peers_accuracy.score_all(each, detector) for each in footage})
        botsort, bytetrack = botsort or best["BoT-SORT"], bytetrack or best["ByteTrack"]
    if arguments.accuracy:
        return
    races = [peers_speed.race(each, botsort, bytetrack, arguments.fp32) for each in footage]
    runs = {name: [race[name] for race in races] for name in races[0]}
    peers_speed.report(runs)
    if arguments.plot:
        peers_speed.plot(runs, arguments.plot)


if __name__ == "__main__":
    try:
        main()
    except OFTrackError as error:
        raise SystemExit(str(error)) from error
