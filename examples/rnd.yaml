defaults: [fast, _self_]

agent:
  bonus: examples/rnd.py:RND
  terms: [examples/rnd.py:RND]
  args:
    RND: {scale: 0.05}
