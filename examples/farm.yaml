# The built-in farm, as a file to copy: python -m dqn.plan mdp=examples/farm.yaml
gamma: 0.9
start: rich                  # or a distribution; default: the first state
terminal: []                 # states that end the episode; they need no entry below
states:
  rich:
    plant:  {reward: 100, next: {rich: 0.1, poor: 0.9}}
    fallow: {next: {rich: 9/10, poor: 1/10}}              # reward defaults to 0
  poor:
    plant:  {reward: {rich: 10, poor: 10}, next: {rich: 0.1, poor: 0.9}}   # reward by next state
    fallow: {reward: 0, next: {rich: 0.9, poor: 0.1}}
