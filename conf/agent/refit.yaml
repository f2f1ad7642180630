# Batch fitted Q: collect, label all the data, re-initialize, regress.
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
    cut_after_steps: 240_000  # whole traces learn sooner, and cut ones end at Q*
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

atari:
  agent:
    cut_after_steps: null  # with so few fits, each must carry rewards as far as it can

vector:
  steps: 120_000
  agent:
    replay_capacity: 120_000
    cut_after_steps: 24_000  # whole traces learn sooner, and cut ones end at Q*
    collect_steps: 2_000
    fits_per_round: 1
    steps_per_update: 5      # 400 updates a fit
    batch_size: 256
    trace: 0.95
    target: {kind: advantage, scale: 0.5}
    network: {hidden: [64, 64], dueling: true, output_gain: 0.1}
    optimizer:
      rate: 1.5e-2
      beta2: 0.97  # forgets a fit's first, large gradients, so that rare steps get fitted too
    exploration:
      epsilon: {end: 0.1}  # a fresh network knows a poor action only if the data keeps showing it

finite:
  agent:
    collect_steps: 10_000
    fits_per_round: 8     # with one-step labels; multiplied by up to 3 for a gamma near 1
    steps_per_update: 10  # 125 updates a fit
    batch_size: 256
    optimizer: {rate: 6.0e-2}
