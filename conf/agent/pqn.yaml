# PQN (Gallici et al., 2024), with its authors' settings: lambda-returns over the last rollout,
# with no replay and no target network.
agent:
  warmup_steps: 0
  overlap: false
  target_every_steps: 0
  fits_per_round: 1
  trace: 0.65
  sampler: shuffled
  loss: squared
  network: {norm: true}
  optimizer:
    kind: radam
    max_gradient_norm: 20  # their 10, since their loss is half of ours

pixels:
  eval: {every_steps: 1_000_000}
  log: {every_steps: 20_000}
  agent:
    envs: 128
    collect_steps: 4_096
    replay_capacity: 4_096
    batch_size: 128
    steps_per_update: 64  # 2 epochs of 32 batches
    life_loss: true
    optimizer: {rate: 2.5e-4}
    exploration:
      epsilon: {end: 0.001, decay_steps: 5_000_000}

vector:
  steps: 200_000
  agent: &short_rollouts
    collect_steps: 512
    replay_capacity: 512
    steps_per_update: 32
    optimizer: {rate: 2.0e-3, final_rate: 5.0e-5, decay_steps: 180_000}

finite:
  agent: *short_rollouts
