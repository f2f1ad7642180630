# Defaults of `python -m dqn.train`. Later layers win: this file, the recipe in agent/, this file's
# section for the kind of environment, the recipe's section for it, and the command line.
# The keys are typed and described in dqn/settings/.

steps: 1_000_000
minutes: null
seed: 0
device: auto
threads: null
inline: false
run_dir: null
eval: {every_steps: 100_000, episodes: 10}
checkpoint: {every_minutes: 2}
log: {every_steps: 2_000, quiet: false}

# Gymnasium environments that are not pictures: small, and learnt in tens of thousands of steps.
vector:
  steps: 100_000
  eval: {every_steps: 10_000}
  log: {every_steps: 1_000}
  agent:
    frame_stack: 1
    replay_capacity: 100_000
    network: {hidden: [128, 128]}
    exploration:
      epsilon: {end: 0.02, decay_steps: 20_000}
      temperature: {decay_steps: 20_000}

# Finite MDPs, where the aim is the whole of Q*, so rare actions must keep being tried.
finite:
  steps: 200_000
  eval: {every_steps: 5_000}
  log: {every_steps: 5_000}
  agent:
    frame_stack: 1
    replay_capacity: 200_000
    network: {hidden: [64]}
    exploration:
      epsilon: {start: 1.0, end: 0.5, decay_steps: 100_000}
      temperature: {end: 0.2, decay_steps: 100_000}
