# @package _global_
# One job after another, each with the whole machine.
defaults:
  - override /hydra/launcher: basic
