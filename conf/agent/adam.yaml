# The 2015 network with Adam and squared loss: Dopamine's "DQN (Adam + MSE)".
steps: 50_000_000
eval: {every_steps: 250_000}
agent:
  warmup_steps: 20_000
  steps_per_update: 4
  batch_size: 32
  target_every_steps: 8_000
  loss: squared
  optimizer: {rate: 6.25e-5, eps: 1.5e-4}
  exploration:
    epsilon: {end: 0.01, decay_steps: 250_000}
