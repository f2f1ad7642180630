# Munchausen DQN (Vieillard et al., 2020), with its authors' settings.
agent:
  target: {kind: munchausen, temperature: 0.03, scale: 0.9, floor: -1}
  loss: huber
  optimizer: {eps: 3.125e-4}

pixels:
  agent:
    optimizer: {rate: 5.0e-5}

vector:
  agent:
    loss: squared  # a clipped error hardly feels the rare, large loss of an ending
