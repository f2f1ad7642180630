env: Breakout
steps: 128
minutes: null
seed: 0
device: cpu
threads: null
gpu_share: 1.0
inline: false
run_dir: atari
eval:
  every_steps: 0
  episodes: 10
  thrifty: false
checkpoint:
  every_minutes: 2.0
log:
  every_steps: 100
  quiet: true
protocol:
  name: sticky
  sticky: 0.25
  noop_starts: 0
  life_loss: false
  clip_rewards: true
  limit_frames: 108000
  eval_limit_frames: 108000
  eval_epsilon: 0.001
agent:
  name: fast
  method: fitted_q
  gamma: 0.99
  envs: 2
  frame_stack: 4
  life_loss: true
  exploration:
    kind: epsilon_greedy
    epsilon:
      start: 1.0
      end: 0.01
      decay_steps: 30000
    temperature:
      start: 1.0
      end: 0.01
      decay_steps: 250000
  replay_capacity: 64
  warmup_steps: 64
  collect_steps: 32
  overlap: true
  steps_per_update: 8.0
  batch_size: 16
  sampler:
    kind: prioritized
    exponent: 0.5
    correction:
      start: 0.4
      end: 1.0
      decay_steps: 50000000
  shift_pixels: 0
  offline: null
  target:
    kind: greedy
    temperature: 0.03
    scale: 0.9
    floor: -1.0
  n_steps: 5
  target_every_steps: 48
  target_rate: null
  fits_per_round: 0
  trace: 0.0
  reset:
    kind: never
    every_steps: null
    keep: 0.5
  network:
    kind: nature
    channels:
    - 2
    - 2
    - 2
    hidden:
    - 4
    norm: true
    dueling: true
    noisy: 0.0
    spectral: false
    centre: true
  head:
    kind: scalar
    atoms: 51
    limit: 10.0
    kappa: 1.0
  loss: huber
  optimizer:
    kind: adam
    rate: 0.0005
    final_rate: null
    decay_steps: 1000000
    anneal_each_fit: false
    eps: 1.0e-05
    max_gradient_norm: null
  alpha: rescaled
