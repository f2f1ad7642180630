# Defaults of `python -m dqn.train`. Later layers win: this file, its section for the kind of
# environment, the recipe in agent/, the recipe's section for that kind, and the command line.
# The keys are typed and described in dqn/settings/.

minutes: null
seed: 0
device: auto
threads: null
gpu_share: 1.0
inline: false
run_dir: null
eval: {episodes: 10, thrifty: true}
checkpoint: {every_minutes: 2}
log: {quiet: false}
agent:
  sampler:
    correction: {start: 0.4, end: 1.0}
  exploration:
    epsilon: {start: 1.0}
    temperature: {start: 1.0, end: 0.01}

# Atari, and any other pictures. The published recipes share these numbers.
pixels:
  steps: 50_000_000
  eval: {every_steps: 250_000}
  log: {every_steps: 2_000}
  agent:
    envs: 16
    frame_stack: 4
    replay_capacity: 1_000_000
    warmup_steps: 20_000
    collect_steps: 128
    steps_per_update: 4
    batch_size: 32
    target_every_steps: 8_000
    scale_rewards: true
    head: {limit: 10}
    sampler:
      correction: {decay_steps: 50_000_000}
    exploration:
      epsilon: {end: 0.01, decay_steps: 250_000}

# On top of pixels. Rewards are scaled only if the protocol does not clip them.
atari:
  agent:
    scale_rewards: false

# Other Gymnasium environments: small, and learnt in tens of thousands of steps.
vector:
  steps: 60_000
  eval: {every_steps: 10_000}
  log: {every_steps: 1_000}
  agent:
    envs: 16
    frame_stack: 1
    replay_capacity: 100_000
    warmup_steps: 1_000
    collect_steps: 128
    steps_per_update: 8
    batch_size: 128
    target_every_steps: 256
    scale_rewards: true
    network: {hidden: [128, 128], norm: true, centre: true}
    optimizer: {rate: 1.0e-3, final_rate: 5.0e-5, decay_steps: 60_000}
    sampler:
      correction: {decay_steps: 60_000}
    exploration:
      epsilon: {end: 0.02, decay_steps: 20_000}
      temperature: {decay_steps: 20_000}

# On top of vector: boards and small views, such as MinAtar's and MiniGrid's.
grid:
  steps: 1_000_000
  eval: {every_steps: 50_000}
  log: {every_steps: 5_000}
  agent:
    batch_size: 64
    steps_per_update: 16
    target_every_steps: 1_024
    network: {kind: grid, channels: [16, 32], hidden: [128]}
    optimizer: {decay_steps: 1_000_000}
    sampler:
      correction: {decay_steps: 1_000_000}
    exploration:
      epsilon: {end: 0.1, decay_steps: 50_000}  # at 0.02, MinAtar's Breakout stalled near 6
      temperature: {decay_steps: 50_000}

# Finite MDPs, where the aim is the whole of Q*, so poor actions must keep being tried.
finite:
  steps: 200_000
  eval: {every_steps: 5_000}
  log: {every_steps: 5_000}
  agent:
    envs: 16
    frame_stack: 1
    replay_capacity: 200_000
    warmup_steps: 1_000
    collect_steps: 256
    steps_per_update: 32
    batch_size: 128
    target_every_steps: 256
    network: {hidden: [64]}
    head: {kappa: 0.01}  # a wide quadratic zone would bias the mean of the quantiles
    optimizer: {rate: 3.0e-3, final_rate: 5.0e-5, decay_steps: 180_000}
    sampler:
      correction: {decay_steps: 50_000}
    exploration:
      epsilon: {end: 0.5, decay_steps: 100_000}
      temperature: {start: 1.0, end: 0.3, decay_steps: 100_000}  # times the largest reward
