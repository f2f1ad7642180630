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
    network: {channels: [16, 32, 32], hidden: [256]}  # a third of the 2015 network's arithmetic
    batch_size: 64
    steps_per_update: 16       # each step is drawn 4 times: playing is cheaper than learning
    warmup_steps: 5_000
    replay_capacity: 500_000   # 3.5 GB, so that it fits a laptop
    n_steps: 5                 # rewards travel back 5 steps with each new target,
    target_every_steps: 1_600  # and there is a new one every 100 updates
    life_loss: true            # a lost life is felt at once, not at the game's end
    loss: huber
    optimizer: {rate: 5.0e-4, eps: 1.0e-5}
    exploration:
      epsilon: {end: 0.01, decay_steps: 30_000}  # multi-step returns want mostly greedy play

vector:
  agent:
    n_steps: 5
