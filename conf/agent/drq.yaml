# DrQ(epsilon) (Kostrikov et al., 2020; Agarwal et al., 2021), with Dopamine's settings. The
# published Atari-100k scores are without sticky actions: add protocol=nature to compare.
agent:
  n_steps: 10
  # Its target network is refreshed at every update, so it is the online one, and its double label
  # is the greedy one, at one forward pass less.
  target_every_steps: 0
  loss: huber
  network: {dueling: true}
  optimizer: {eps: 1.5e-4}

pixels:
  steps: 100_000
  eval: {every_steps: 50_000}
  agent:
    envs: 4
    collect_steps: 4
    replay_capacity: 100_000
    warmup_steps: 1_600
    steps_per_update: 1
    shift_pixels: 4
    life_loss: true
    optimizer: {rate: 1.0e-4}
    exploration:
      epsilon: {decay_steps: 5_000}

finite:
  agent:
    n_steps: 1  # longer sums include the rewards of exploration, and so miss Q*
