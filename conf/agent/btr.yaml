# Beyond the Rainbow (Clark et al., 2024), with its authors' settings. Made for a GPU.
agent:
  n_steps: 3
  target: {kind: munchausen, temperature: 0.03, scale: 0.9, floor: -1, online_gaps: true}
  head: {kind: implicit, atoms: 8}
  sampler:
    kind: prioritized
    exponent: 0.2
    correction: {start: 0.2, end: 0.2}
  network: {dueling: true, noisy: 0.5}
  optimizer: {eps: 1.953125e-5, max_gradient_norm: 10}

pixels:
  eval: {every_steps: 1_000_000}
  agent:
    gamma: 0.997
    envs: 64
    collect_steps: 64
    warmup_steps: 200_000
    steps_per_update: 64
    batch_size: 256
    target_every_steps: 32_000
    network: {kind: impala, channels: [32, 64, 64], hidden: [1024], spectral: true}
    optimizer: {rate: 1.0e-4}
    exploration:
      epsilon: {decay_steps: 2_000_000}

vector:
  agent:
    batch_size: 64
    network: {hidden: [128, 64]}

finite:
  agent:
    n_steps: 1  # longer sums include the rewards of exploration, and so miss Q*
