# DQN as published: Mnih et al. (2015), Extended Data Table 1. The paper's games ran under
# protocol=nature.
steps: 50_000_000
eval: {every_steps: 250_000}
agent:
  warmup_steps: 50_000
  steps_per_update: 4
  batch_size: 32
  target_every_steps: 10_000
  loss: huber
  optimizer:
    kind: rmsprop
    rate: 2.5e-4
    eps: 9.765625e-6  # the paper's 0.01 / 32^2, since it sums the batch's losses and we average them
  exploration:
    epsilon: {end: 0.1, decay_steps: 1_000_000}
