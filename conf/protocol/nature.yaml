# Mnih et al. (2015).
sticky: 0.0
noop_starts: 30
life_loss: true
clip_rewards: true
limit_frames: 108_000
eval_limit_frames: 18_000
eval_epsilon: 0.05
