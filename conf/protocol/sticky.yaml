# Machado et al. (2018), as Dopamine runs it.
sticky: 0.25
noop_starts: 0
life_loss: false
clip_rewards: true
limit_frames: 108_000
eval_limit_frames: 108_000
eval_epsilon: 0.001
