env: Acrobot-v1
steps: 128
minutes: null
seed: 0
device: cpu
threads: null
gpu_share: 1.0
inline: false
run_dir: vector
eval:
  every_steps: 64
  episodes: 1
  thrifty: false
checkpoint:
  every_minutes: 2.0
log:
  every_steps: 100
  quiet: true
protocol: null
agent:
  name: fast
  method: fitted_q
  gamma: 0.99
  envs: 2
  frame_stack: 1
  life_loss: false
  scale_rewards: true
  exploration:
    kind: epsilon_greedy
    epsilon:
      start: 1.0
      end: 0.02
      decay_steps: 20000
    temperature:
      start: 1.0
      end: 0.01
      decay_steps: 20000
  replay_capacity: 64
  warmup_steps: 64
  collect_steps: 32
  overlap: true
  steps_per_update: 8.0
  batch_size: 16
  sampler:
    kind: uniform
    exponent: 0.5
    correction:
      start: 0.4
      end: 1.0
      decay_steps: 60000
  shift_pixels: 0
  offline: null
  target:
    kind: advantage
    double: true
    temperature: 0.03
    scale: 0.5
    floor: -1.0
    online_gaps: false
  n_steps: 8
  cut_after_steps: 0
  target_every_steps: 256
  target_rate: 0.05
  play_frozen: true
  fits_per_round: 0
  trace: 0.0
  anchor: 0.0
  reset:
    kind: never
    every_steps: null
    keep: 0.5
  network:
    kind: nature
    channels:
    - 32
    - 64
    - 64
    hidden:
    - 4
    norm: true
    dueling: true
    noisy: 0.0
    spectral: false
    centre: true
    output_gain: 1.0
  head:
    kind: scalar
    atoms: 51
    limit: null
    kappa: 1.0
  loss: squared
  optimizer:
    kind: adam
    rate: 0.001
    final_rate: 5.0e-05
    decay_steps: 200000
    anneal_each_fit: false
    eps: 1.0e-08
    beta2: 0.999
    max_gradient_norm: null
  alpha: rescaled
origin:
  chosen:
  - agent.batch_size
  - agent.collect_steps
  - agent.envs
  - agent.network.hidden
  - agent.replay_capacity
  - agent.target.double
  - agent.warmup_steps
  - device
  - eval.episodes
  - eval.every_steps
  - eval.thrifty
  - log.every_steps
  - log.quiet
  - run_dir
  - steps
  sources: {}
