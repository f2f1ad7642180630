# @package _global_
# A Slurm job array. Override any of these as hydra.launcher.KEY=..., and the partition too.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    name: dqn
    timeout_min: 240
    cpus_per_task: 8
    gpus_per_node: 1
    mem_gb: 16
    signal_delay_s: 90     # Slurm's warning before the time limit; saving takes a few seconds
    max_num_timeout: 1000  # the default, 0, would never requeue
    additional_parameters:
      requeue: true
