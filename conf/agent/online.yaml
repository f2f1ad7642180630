# Online fitted Q: after each step, one update on that step alone, with no replay and no target
# network. Tabular Q-learning's alpha would only scale the gradient, so the learning rate is it.
agent:
  envs: 1
  replay_capacity: 1
  warmup_steps: 0
  collect_steps: 1
  overlap: false
  steps_per_update: 1
  batch_size: 1
  target_every_steps: 0
  loss: squared
  network: {norm: true, centre: true}

pixels:
  steps: 1_000_000
  agent:
    network: {channels: [16, 32, 32], hidden: [256]}
    optimizer: {rate: 1.0e-4}

vector:
  steps: 50_000
  agent:
    optimizer: {rate: 3.0e-4, final_rate: 5.0e-5, decay_steps: 50_000}

finite:
  steps: 50_000
  agent:
    optimizer: {rate: 1.0e-3, final_rate: 1.0e-5, decay_steps: 45_000}
