# Incremental target-network fitted Q, tuned for score per minute.
agent:
  network: {norm: true, dueling: true, centre: true}

pixels:
  steps: 1_000_000
  eval: {every_steps: 100_000}
  agent:
    collect_steps: 128
    warmup_steps: 10_000
    replay_capacity: 500_000
    steps_per_update: 16
    batch_size: 64
    n_steps: 5
    target_every_steps: 4_000
    life_loss: true
    loss: huber
    network: {channels: [16, 32, 32], hidden: [256]}
    optimizer: {rate: 5.0e-4, eps: 1.0e-5}
    exploration:
      epsilon: {end: 0.02, decay_steps: 100_000}

vector:
  agent:
    n_steps: 5
