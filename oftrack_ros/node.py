"""The life-cycle node: one loaded model, and a `Camera` for each stream."""

import gc
from collections.abc import Callable
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from std_srvs.srv import Trigger

from oftrack_model import Tracker
from oftrack_model.perception.perception import Perception
from oftrack_ros.camera import Camera
from oftrack_ros.diagnostics import Diagnostics
from oftrack_ros.ids import first_ids
from oftrack_ros.labels import Labels
from oftrack_ros.memory import releasing_memory
from oftrack_ros.objects import Objects
from oftrack_ros.parameters import Parameters
from oftrack_ros.settings import NAME, Setup

_POLL_PERIOD_S = 0.2
_REPORT_PERIOD_S = 1.0


class TrackerNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__(NAME)
        self.failed = False  # the process must now exit, so that it is started afresh
        self._failure: Exception | None = None
        self._cameras: list[Camera] = []
        self._objects: Objects | None = None
        self._active = False
        self._setup = Parameters(self, self._apply).setup
        self._labels, self._diagnostics = Labels(self), Diagnostics(self)
        self.create_service(Trigger, "~/reset", self._reset)
        wall_clock = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time stops when the images do
        self.create_timer(_POLL_PERIOD_S, self._poll, clock=wall_clock)
        self.create_timer(_REPORT_PERIOD_S, self._report, clock=wall_clock)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = _refusing(service.callback)

    def autostart(self) -> None:
        if self._setup.node.autostart:
            done = TransitionCallbackReturn.SUCCESS
            self.failed = self.trigger_configure() != done or self.trigger_activate() != done

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._transition(self._load)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._transition(self._start)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._transition(self._stop)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._transition(self._unload)

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self._unload()
        super().destroy_node()

    def _transition(self, action: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            action()
        except Exception as error:  # rclpy would swallow it without a word
            self._report_failure(error)
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    def _load(self) -> None:
        perception = Perception(self._setup.tracker, cameras=len(self._setup.cameras))
        perception.load()
        starts = first_ids(1 + len(self._setup.cameras))
        self._objects = Objects(self, self._setup, perception.class_names, starts[0])
        for setup, first_id in zip(self._setup.cameras, starts[1:]):
            tracker = Tracker(perception, **vars(setup.tracker))
            tracker.next_id = first_id
            self._cameras.append(Camera(self, setup, tracker, self._objects))
        for camera in self._cameras:
            camera.prepare()
        self._labels.publish(self._cameras[0].tracker)

    def _start(self) -> None:
        self._active = True
        for camera in self._cameras:
            camera.start(self._on_failure)
        self._poll()
        model = self._cameras[0].tracker.perception
        topics = ", ".join(camera.image_topic for camera in self._cameras)
        self.get_logger().info(f"tracking {topics} with {model.detector_name} on {model.backend_name}")

    def _stop(self) -> None:
        self._active = False
        for camera in self._cameras:
            camera.stop()
        if self._objects:
            self._objects.stop()

    def _unload(self) -> None:
        self._active = False
        with releasing_memory():
            while self._cameras:
                self._cameras.pop().close()
            if self._objects:
                self._objects.close()
                self._objects = None
            gc.collect()  # a camera and its callbacks refer to each other, and hold the networks and their threads

    def _apply(self, setup: Setup) -> None:
        if self._cameras:
            # A spare tracker finds an unknown class here, where the caller can be told, and not on a worker.
            spare = Tracker(self._cameras[0].tracker.perception, **vars(setup.tracker))
            live = {name: getattr(setup.tracker, name) for name, each in setup.tracker.options().items() if each.live}
            for camera in self._cameras:
                camera.configure(live)
            self._labels.publish(spare)
        self._setup = setup

    def _reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        for camera in self._cameras:
            camera.reset()
        response.success, response.message = True, "all tracks have ended; IDs keep counting"
        return response

    def _on_failure(self, error: Exception) -> None:
        self._failure = error

    def _poll(self) -> None:
        if self._failure:
            self._report_failure(self._failure)
            self.failed = True
        for camera in self._cameras:
            camera.poll()
        if self._objects and self._active:
            self._objects.poll()

    def _report(self) -> None:
        if self._objects and self._active and not self._failure:
            reports = {camera.name: camera.status() for camera in self._cameras}
            for _, figures in reports.values() if self._setup.node.world_frame else ():
                figures["jumps in pose or time"] = str(self._objects.world.jumps)
            self._diagnostics.report(reports)

    def _report_failure(self, error: Exception) -> None:
        self._diagnostics.report_failure([camera.name for camera in self._setup.cameras], error)


def _refusing(change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """rclpy raises out of the executor on a transition that the state does not have, such as a second activate."""

    def guarded(request: ChangeState.Request, response: ChangeState.Response) -> ChangeState.Response:
        try:
            return change_state(request, response)
        except RuntimeError:
            response.success = False
            return response

    return guarded
