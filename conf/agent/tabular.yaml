# Tabular Q-learning, for finite MDPs.
agent:
  method: q_learning
  envs: 1
  warmup_steps: 0
  collect_steps: 500  # only how often the schedule moves: the table learns at every step
  alpha: rescaled     # with 1 / (1 + n), the error falls only as n ** (gamma - 1)
