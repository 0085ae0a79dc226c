"""From boxes to metres and seconds: where each track is in the camera's frame, and its time to contact."""

from oftrack_model.tracking.geometry.camera import Camera
from oftrack_model.tracking.geometry.contact import time_to_contact_s
from oftrack_model.tracking.geometry.placing import Placements, locate

__all__ = ["Camera", "Placements", "locate", "time_to_contact_s"]
