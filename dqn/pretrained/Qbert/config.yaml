env: Qbert
env_args: {}
wrappers: []
wrapper_args: {}
observation: null
action_mask: false
steps: 900000
minutes: null
seed: 0
device: auto
precision: auto
threads: 1
gpu_share: 1.0
inline: false
executor: auto
callbacks: []
callback_args: {}
run_dir: null
start_from: null
eval:
  every_steps: 0
  episodes: 10
  thrifty: false
checkpoint:
  every_minutes: 2.0
  keep_every_steps: 0
log:
  every_steps: 10000
  quiet: false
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
  gamma: 0.997
  envs: 16
  frame_stack: 4
  life_loss: true
  scale_rewards: false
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
  replay_capacity: 500000
  warmup_steps: 5000
  collect_steps: 128
  overlap: true
  steps_per_update: 32.0
  batch_size: 64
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
    kind: advantage
    double: false
    temperature: 0.03
    scale: 0.8
    floor: -1.0
    online_gaps: false
  n_steps: 3
  cut_after_steps: null
  target_every_steps: 8000
  target_rate: 0.03
  play_frozen: true
  fits_per_round: 0
  trace: 0.0
  anchor: 0.0
  reset:
    kind: never
    every_steps: null
    keep: 0.5
  network:
    kind: pooled
    channels:
    - 16
    - 32
    - 64
    hidden:
    - 256
    norm: true
    dueling: true
    noisy: 0.0
    spectral: false
    centre: true
    output_gain: 1.0
  head:
    kind: scalar
    atoms: 51
    limit: 10.0
    kappa: 1.0
  loss: squared
  terms: []
  bonus: null
  args: {}
  optimizer:
    kind: muon
    rate: 0.002
    final_rate: 0.0003
    decay_steps: 600000
    anneal_each_fit: false
    eps: 1.0e-05
    beta2: 0.999
    max_gradient_norm: null
  alpha: rescaled
origin:
  chosen:
  - eval.every_steps
  - eval.thrifty
  - log.every_steps
  - run_dir
  - steps
  - threads
  sources: {}
  fork_from: null
  precision: float32
