# What vision_msgs/Detection2D cannot say about a track. A value that is not known is NaN.
# Pixels are the source image's: the origin is its top left corner, x points right and y down.

# The `id` of this track's Detection2D.
string id

# Velocity of the box's centre in the image, in pixels per second. It includes the camera's own motion.
float32 velocity_x_px_s
float32 velocity_y_px_s

# Seconds since the track began.
float32 age_s

# Seconds since a detection last confirmed the track; 0 if one did on this frame.
float32 undetected_s

# Seconds until the object reaches the camera's image plane at the present closing speed, from how fast its box grows.
# It says nothing about passing to one side. Infinite if the object is not approaching.
float32 time_to_contact_s

# Recent centres of the box, in pixels, oldest first. The last is this frame's.
float32[] trajectory_x_px
float32[] trajectory_y_px
