# Implicit quantile networks (Dabney et al., 2018), with Dopamine's settings.
agent:
  n_steps: 3
  head: {kind: implicit, atoms: 8}
  optimizer: {eps: 3.125e-4}

pixels:
  agent:
    head: {atoms: 64, kappa: 1}
    optimizer: {rate: 5.0e-5}

vector:
  agent:
    batch_size: 64
    network: {hidden: [128, 64]}

finite:
  agent:
    n_steps: 1  # longer sums include the rewards of exploration, and so miss Q*
