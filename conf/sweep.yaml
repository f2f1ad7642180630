# What Hydra sees of `dqn.train -m`: numbered jobs, whose settings have been checked already.
defaults:
  - _self_
  - launcher: serial
  - override hydra/hydra_logging: disabled
  - override hydra/job_logging: disabled

job: 0

hydra:
  output_subdir: null
  sweep:
    subdir: .
