env: CartPole-v1
steps: 128
minutes: null
seed: 0
device: cpu
threads: null
gpu_share: 1.0
inline: false
run_dir: refit
eval:
  every_steps: 0
  episodes: 10
  thrifty: false
checkpoint:
  every_minutes: 2.0
log:
  every_steps: 100
  quiet: true
protocol: null
agent:
  name: refit
  method: fitted_q
  gamma: 0.99
  envs: 2
  frame_stack: 1
  life_loss: false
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
  overlap: false
  steps_per_update: 8.0
  batch_size: 16
  sampler:
    kind: shuffled
    exponent: 0.5
    correction:
      start: 0.4
      end: 1.0
      decay_steps: 60000
  shift_pixels: 0
  offline: null
  target:
    kind: advantage
    temperature: 0.03
    scale: 0.5
    floor: -1.0
  n_steps: 1
  target_every_steps: 0
  target_rate: null
  fits_per_round: 2
  trace: 0.9
  reset:
    kind: full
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
    limit: null
    kappa: 1.0
  loss: squared
  optimizer:
    kind: adam
    rate: 0.02
    final_rate: null
    decay_steps: 60000
    anneal_each_fit: true
    eps: 1.0e-08
    max_gradient_norm: null
  alpha: rescaled
