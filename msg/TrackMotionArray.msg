# The motion of every track in one frame, in the order of that frame's vision_msgs/Detection2DArray.

# The source image's header.
std_msgs/Header header

TrackMotion[] tracks
