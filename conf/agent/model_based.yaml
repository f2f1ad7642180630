# Estimate the MDP by counts, plan in the estimate, act, and repeat. For finite MDPs.
agent:
  method: model_based
  envs: 1
  warmup_steps: 0
  collect_steps: 1_000  # steps between plans
