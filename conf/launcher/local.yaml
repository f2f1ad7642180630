# @package _global_
# Jobs side by side on this machine, as many as its cores, memory and GPUs allow.
# hydra.launcher.n_jobs=N sets a lower limit.
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    batch_size: 1
