# Batch fitted Q, as in the lecture: collect, label all the data, re-initialize, regress.
# The literal version, with one-step labels: agent.trace=0 agent.target=greedy agent.anchor=0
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
    collect_steps: 24_000     # short rounds, since each fit is only one backup
    fits_per_round: 1         # a fit costs more than a round's play, so each gets new data
    steps_per_update: 8       # 3,000 updates a fit
    batch_size: 128           # a fresh network needs some 3 passes over the data
    replay_capacity: 120_000  # more would take longer to label, and to fit
    gamma: 0.98               # a run has some 40 backups, too few for fast's longer horizon,
    trace: 0.85               # and each must carry rewards over some 6 steps
    target: {kind: advantage, scale: 0.7}  # gaps wide enough to outlast a fresh regression
    anchor: 2.0               # hands on what earlier fits learnt of the actions not taken
    life_loss: true           # a lost life is felt at once
    network:                  # fast's, but for the last setting
      kind: pooled
      channels: [16, 32, 64]
      hidden: [256]
      norm: true
      dueling: true
      centre: true
      output_gain: 1.0e-3     # Q starts at 0; a random start lingers in the labels for many fits
    optimizer: {kind: muon, rate: 4.0e-3, eps: 1.0e-5}  # twice fast's rate, as it is annealed
    exploration:
      epsilon: {end: 0.05, decay_steps: 30_000}  # a fit sees only recent data, so keep exploring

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
