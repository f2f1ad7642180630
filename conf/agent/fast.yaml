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
      channels: [16, 32, 64]  # a third of the 2015 network's arithmetic
      hidden: [256]
    batch_size: 64
    steps_per_update: 32      # each step is drawn twice: playing is cheaper than learning
    warmup_steps: 5_000
    replay_capacity: 500_000  # 3.5 GB, so that it fits a laptop
    n_steps: 5                # rewards travel back 5 steps with each backup,
    target_rate: 0.03         # and the target lags by only some 30 updates
    play_frozen: true         # that average of recent weights plays better than the newest
    life_loss: true           # a lost life is felt at once, not at the game's end
    loss: huber
    optimizer: {kind: muon, rate: 2.0e-3, eps: 1.0e-5}  # learns the filters sooner than Adam
    exploration:
      epsilon: {end: 0.01, decay_steps: 30_000}  # multi-step returns want mostly greedy play

vector:
  agent:
    n_steps: 5
