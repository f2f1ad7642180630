defaults: [fast, _self_]

agent:
  terms: [examples/spr.py:SPR]
  args:
    SPR: {weight: 0.1, lookahead: 3}
