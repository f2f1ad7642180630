# What Hydra sees of `dqn.train -m`: numbered jobs, whose settings have been checked already.
defaults:
  - _self_
  - launcher: serial
  - override hydra/hydra_logging: disabled
  - override hydra/job_logging: disabled

job: 0
objective: null  # of a search: by default the score, or policy_value on a finite MDP

hydra:
  job:
    name: dqn
  output_subdir: null
  sweep:
    subdir: .
