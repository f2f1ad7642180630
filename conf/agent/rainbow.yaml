# Rainbow (Hessel et al., 2018), with the settings of DeepMind's dqn_zoo.
agent:
  n_steps: 3
  target: {double: true}
  head: {kind: categorical, atoms: 51}
  sampler: {kind: prioritized, exponent: 0.5}
  network: {dueling: true, noisy: 0.1}
  optimizer: {eps: 1.5625e-4, max_gradient_norm: 10}

pixels:
  agent:
    life_loss: true
    network: {hidden: [1024]}  # 512 for each of the two streams
    optimizer: {rate: 6.25e-5}
    exploration:
      epsilon: {start: 0, end: 0}  # the noisy layers explore

vector:
  agent:
    batch_size: 64

finite:
  agent:
    n_steps: 1  # longer sums include the rewards of exploration, and so miss Q*
