# DQN as published: Mnih et al. (2015), Extended Data Table 1. Its games ran under protocol=nature.
agent:
  loss: huber
  optimizer:
    kind: rmsprop
    eps: 9.765625e-6  # the paper's 0.01 / 32^2, since it sums the batch's losses and we average them

pixels:
  agent:
    warmup_steps: 50_000
    target_every_steps: 10_000
    optimizer: {rate: 2.5e-4}
    exploration:
      epsilon: {end: 0.1, decay_steps: 1_000_000}

finite:
  agent:
    optimizer: {rate: 3.0e-4, final_rate: 1.0e-5}  # with no momentum, larger steps never settle
