env: CartPole-v1
steps: 60000
minutes: null
seed: 0
device: auto
threads: null
gpu_share: 1.0
inline: false
run_dir: runs/CartPole-v1/fast+target=double+optimizer.rate=0.0001/seed0
eval:
  every_steps: 10000
  episodes: 10
  thrifty: true
checkpoint:
  every_minutes: 2.0
log:
  every_steps: 1000
  quiet: false
protocol: null
agent:
  name: fast
  method: fitted_q
  gamma: 0.99
  envs: 16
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
  replay_capacity: 100000
  warmup_steps: 1000
  collect_steps: 128
  overlap: true
  steps_per_update: 8.0
  batch_size: 128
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
    kind: double
    temperature: 0.03
    scale: 0.9
    floor: -1.0
  n_steps: 5
  target_every_steps: 256
  target_rate: null
  play_frozen: false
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
    - 128
    - 128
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
    rate: 0.0001
    final_rate: 5.0e-05
    decay_steps: 60000
    anneal_each_fit: false
    eps: 1.0e-08
    max_gradient_norm: null
  alpha: rescaled
