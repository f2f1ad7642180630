# The 2015 network with Adam and squared loss: Dopamine's "DQN (Adam + MSE)".
agent:
  loss: squared
  optimizer: {kind: adam, eps: 1.5e-4}

pixels:
  agent:
    optimizer: {rate: 6.25e-5}
