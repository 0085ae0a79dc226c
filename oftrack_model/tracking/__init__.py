"""From detections and flow to tracks."""
