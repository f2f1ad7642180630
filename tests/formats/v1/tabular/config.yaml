env: farm
steps: 500
minutes: null
seed: 0
device: cpu
threads: null
gpu_share: 1.0
inline: false
run_dir: tabular
eval:
  every_steps: 0
  episodes: 10
  thrifty: false
checkpoint:
  every_minutes: 2.0
log:
  every_steps: 5000
  quiet: true
protocol: null
agent:
  name: tabular
  method: q_learning
  gamma: 0.9
  envs: 1
  frame_stack: 1
  life_loss: false
  exploration:
    kind: epsilon_greedy
    epsilon:
      start: 1.0
      end: 0.5
      decay_steps: 100000
    temperature:
      start: 100.0
      end: 30.0
      decay_steps: 100000
  replay_capacity: 200000
  warmup_steps: 0
  collect_steps: 500
  overlap: true
  steps_per_update: 32.0
  batch_size: 128
  sampler:
    kind: uniform
    exponent: 0.5
    correction:
      start: 0.4
      end: 1.0
      decay_steps: 50000
  shift_pixels: 0
  offline: null
  target:
    kind: greedy
    temperature: 0.03
    scale: 0.9
    floor: -1.0
  n_steps: 1
  target_every_steps: 256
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
    - 32
    - 64
    - 64
    hidden:
    - 64
    norm: false
    dueling: false
    noisy: 0.0
    spectral: false
    centre: false
  head:
    kind: scalar
    atoms: 51
    limit: null
    kappa: 0.01
  loss: squared
  optimizer:
    kind: adam
    rate: 0.003
    final_rate: 5.0e-05
    decay_steps: 180000
    anneal_each_fit: false
    eps: 1.0e-08
    max_gradient_norm: null
  alpha: rescaled
