# The shipped standalone weights; oftrack_model/weights/README.md has the commands.
steps: 8000
learning_rate: 2.0e-3
weight_decay: 0.05
warmup_share: 0.03
final_factor: 0.02
max_interval_s: 0.6
max_zoom: 1.6
shake_px: 8
occluders: 2
still_share: 0.15
forward_share: 0.5
anchored_share: 0.25
prior_share: 0.5
relative_loss: true
curvature: 0.005
correlation_weight: 0.5
