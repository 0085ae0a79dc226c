"""One camera as the executor sees it: its subscriptions, its workers, and its status."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.node import Node

from oftrack_model import OFTrackError, Tracker
from oftrack_model.io.cdr import deserialise_boxes
from oftrack_ros.feed import Arrival, Feed
from oftrack_ros.health import Count, Health, Level, Symptom
from oftrack_ros.inputs import Input
from oftrack_ros.objects import Objects
from oftrack_ros.outputs import Outputs
from oftrack_ros.pipeline import Pipeline
from oftrack_ros.placing import Placing
from oftrack_ros.senders import Senders
from oftrack_ros.settings import CameraSetup
from oftrack_ros.worker import Worker


class Camera:
    """A frame goes from the feed, through the pipeline on the worker's thread, to the outputs and the placing."""

    def __init__(self, node: Node, setup: CameraSetup, tracker: Tracker, objects: Objects) -> None:
        self.name, self.tracker, self._settings = setup.name, tracker, setup.node
        self._health = Health(setup.node.timeout_s)
        self._worker: Worker | None = None
        report = self._health.report
        self._feed = Feed(node, setup, report, self._on_frame)
        self._placing = Placing(node, setup, self._feed, objects, report)
        self._outputs = Outputs(node, setup, report)
        self._pipeline = Pipeline(tracker, self._outputs, self._placing, report, setup.node.timeout_s)
        topic, types = setup.topic(setup.node.detections_topic), ["vision_msgs/msg/Detection2DArray"]
        self._detections = Input(node, topic, types, self._on_detections, reliability=setup.node.reliability, raw=True)
        self._detectors = Senders(setup.node.timeout_s)
        self._detected_frame_id: str | None = None  # the images' frame_id, once detections have had it

    @property
    def image_topic(self) -> str:
        return self._feed.input.name

    def prepare(self) -> None:
        if self.tracker.settings.image_size:
            width, height = self.tracker.settings.image_size
            self._pipeline.prepare(height, width)

    def start(self, on_failure: Callable[[Exception], None]) -> None:
        self._health.restart()
        self._placing.start(on_failure)
        self._worker = Worker(self._track, on_failure, self._settings.queue_size)
        self._feed.start(on_failure)

    def stop(self) -> None:
        """Answer the frames that the tracker has seen, and end their tracks."""
        if self._worker:
            self._detections.close()
            self._feed.stop()
            self._worker.call(self._pipeline.reset)
            self._health.report(Count("dropped", self._worker.stop()))
            self._worker = None
            self._placing.stop()

    def close(self) -> None:
        self.stop()
        self._outputs.close()
        self._placing.close()

    def reset(self) -> None:
        if self._worker:  # else there are no tracks
            self._worker.call(self._pipeline.reset)

    def configure(self, settings: Mapping[str, Any]) -> None:
        if self._worker:
            self._worker.call(partial(self.tracker.configure, **settings))
        else:
            self.tracker.configure(**settings)

    def poll(self) -> None:
        """Follow the publishers, and finish a section that a silent camera left."""
        if not self._worker:
            return
        self._health.update()
        self._feed.input.follow()
        self._placing.poll()
        if self.tracker.takes_detections:
            self._detections.follow()
        if self._health.images_stopped and self._pipeline.unfinished and not self._worker.waiting:
            self._worker.call(self._pipeline.flush)

    def status(self) -> tuple[list[Symptom], dict[str, str]]:
        """What is wrong, and the figures since the last call."""
        symptoms, figures = self._health.summary()
        if self._health.images_stopped:
            symptoms.append(Symptom(Level.WARN, f"no images: {self._feed.input.why_silent()}"))
        elif self._health.counts["answered"]:
            symptoms += self._placing.symptoms()
        if self._pipeline.detections_stopped:
            reason = self._detections.why_silent("nothing arrives with the stamp of a recent image")
            symptoms.append(Symptom(Level.ERROR, f"no detections, so empty tracks are withheld: {reason}"))
        for source, senders in ((self._feed.input, self._feed.senders), (self._detections, self._detectors)):
            if conflict := senders.conflict:
                names = ", ".join(source.publisher_names())
                symptoms.append(Symptom(Level.ERROR, f"several publishers on {source.name}: {names}; {conflict}"))
        model = self.tracker.perception
        return symptoms, figures | {"backend": model.backend_name, "detector": model.detector_name}

    def _on_frame(self, arrival: Arrival) -> None:
        if self._worker:
            self._health.report(Count("dropped", self._worker.offer(arrival)))

    def _track(self, arrival: Arrival) -> None:
        if (worker := self._worker) and worker.is_behind and self.tracker.hurry():
            self._health.report(Count("hurried"))
        self._pipeline.add_image(arrival)

    def _on_detections(self, data: bytes, number: int | None) -> None:
        try:
            rows = deserialise_boxes(data)
        except OFTrackError as error:
            self._health.report(Symptom(Level.ERROR, f"dropping detections: {error}"))
            return
        # Any frame_id will do, until some detections have the images' own. The others are then another camera's.
        ours = self._feed.senders.frame_id
        if rows.frame_id == ours:
            self._detected_frame_id = ours
        elif ours is not None and self._detected_frame_id == ours:
            return
        publishers = self._detections.count_publishers()
        if self._worker and self._detectors.admit(rows.frame_id, rows.stamp_ns, number, publishers):
            self._worker.call(partial(self._pipeline.add_detections, rows))
