# Batch fitted Q, as in the lecture: collect, label all the data, re-initialize, regress.
# The literal version, with one-step labels: agent.trace=0 agent.target=greedy
agent:
  warmup_steps: 0
  overlap: false
  target_every_steps: 0
  reset: full
  sampler: shuffled
  loss: squared
  optimizer: {anneal_each_fit: true, final_rate: null}

pixels:
  steps: 1_000_000
  eval: {every_steps: 100_000}
  agent:
    collect_steps: 20_000
    fits_per_round: 1
    steps_per_update: 8  # 2,500 updates a fit
    batch_size: 64
    gamma: 0.97          # a run has few backups, so it learns a short horizon,
    trace: 0.8           # and each backup must carry rewards over many steps
    target: {kind: advantage, scale: 0.7}  # gaps wide enough to outlast a fresh regression
    life_loss: true
    network: {channels: [16, 32, 32], hidden: [256], norm: true, dueling: true, centre: true}
    optimizer: {rate: 1.0e-3, eps: 1.0e-5}
    exploration:
      epsilon: {end: 0.05, decay_steps: 100_000}

vector:
  steps: 48_000
  agent:
    collect_steps: 4_000
    fits_per_round: 2
    steps_per_update: 5  # 400 updates a fit
    trace: 0.9
    target: {kind: advantage, scale: 0.5}
    network: {hidden: [64, 64], dueling: true}
    optimizer: {rate: 2.0e-2}

finite:
  agent:
    collect_steps: 10_000
    fits_per_round: 8     # with one-step labels; multiplied by up to 3 for a gamma near 1
    steps_per_update: 10  # 125 updates a fit
    batch_size: 256
    optimizer: {rate: 6.0e-2}
