# Incremental target-network fitted Q, set for score per minute. The same for every game.
agent:
  network:
    norm: true     # lets the learning rate be high
    dueling: true  # every update teaches the state's value, whichever action was taken
    centre: true   # takes away the background, which is most of each picture

pixels:
  steps: 1_000_000
  eval: {every_steps: 100_000}
  agent:
    network:
      kind: pooled            # what is learnt in one place on the screen holds in all
      channels: [16, 32, 64]  # half of the 2015 network's arithmetic
      hidden: [256]           # cheap, since it sees only 64 features
    batch_size: 64            # Muon's cost is per update, and at 64 it is under a tenth of one
    steps_per_update: 32      # each step is drawn twice: playing is cheaper than learning
    warmup_steps: 5_000       # there is little to learn from random play
    replay_capacity: 500_000  # half of a default run
    sampler:
      kind: prioritized       # rare events, such as a lost life, are drawn more often
      correction: {decay_steps: 200_000}
    loss: squared             # and count in full; Huber's loss takes them for outliers
    life_loss: true           # a lost life is felt at once, not at the game's end,
    gamma: 0.997              # and costs the rewards of many seconds
    n_steps: 3                # rewards travel back 3 steps with each backup,
    target_rate: 0.03         # and the target lags by only some 30 updates
    play_frozen: true         # that average of recent weights plays better than the newest
    cut_after_steps: 0        # or the sums would include the cost of exploring
    target:
      kind: advantage         # lifts the gaps between actions above the noise
      scale: 0.8              # which makes them 5 times wider
    optimizer:
      kind: muon              # learns the filters sooner than Adam
      rate: 2.0e-3            # high, since a run has only some 30,000 updates
      final_rate: 3.0e-4      # at the first rate, scores level off after 300,000 steps
      decay_steps: 600_000    # about a quarter of an hour on two cores, or less
      eps: 1.0e-5             # keeps Adam from magnifying gradients that are nearly zero
    exploration:
      epsilon: {end: 0.01, decay_steps: 30_000}  # multi-step returns want mostly greedy play

# With rewards clipped and little exploration, quicker learning is worth a small bias in Q.
atari:
  agent:
    cut_after_steps: null  # cuts would cost two more forward passes an example
    sampler:
      correction: {decay_steps: 50_000_000}

vector:
  steps: 200_000
  agent:
    replay_capacity: 200_000  # a whole run, so that rare mistakes are not forgotten
    n_steps: 8
    cut_after_steps: 0        # or the sums would include the cost of exploring
    target_rate: 0.05
    play_frozen: true
    target: {kind: advantage, scale: 0.5}
    optimizer: {decay_steps: 200_000}

# On top of vector, with what serves on pictures.
grid:
  steps: 2_000_000
  agent:
    steps_per_update: 32
    n_steps: 3
    target_rate: 0.03
    target: {scale: 0.8}
    sampler: prioritized
    optimizer: {kind: muon, rate: 2.0e-3, final_rate: 3.0e-4, decay_steps: 1_000_000, eps: 1.0e-5}
