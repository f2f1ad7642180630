defaults: [fast, _self_]

agent:
  target: examples/mellowmax.py:Mellowmax
  args:
    Mellowmax: {omega: 100}
