# The paper's recipe for KITTI; docs/training.md has the commands.
features: shared
detector: yolox_x.pth
classes: [car, person]

grid: 1
steps_px: [4, 8, 16, 32]
resample_queries: true
temporal_layers: 6
spatial_layers: 6
iterations: 6

input_pixels: 626400  # 1440x435: a frame fitted into the crop
crop_width: 1440
crop_height: 800
frames: 8
masked: 6
max_interval: 3
gamma: 0.8
curvature: 0.5

steps: 40040  # 80 epochs of one clip for each of 8008 frames
batch: 16
learning_rate: 1.0e-4
warmup_share: 0.0625  # 5 epochs
warmup_factor: 0.1  # from 1e-5
final_factor: 0.1

# The paper does not state these.
channels: 128
width: 256
heads: 8
objects: 32
clips_per_pass: 1

stage_two:
  forward_share: 1.0
  max_interval: 6
  detection_weight: 1.0
  flow_weight: 2.0
