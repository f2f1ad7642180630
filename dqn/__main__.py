"""Fitted Q-learning on Atari. Each command takes key=value overrides, and has a --help.

python -m dqn.train env=SpaceInvaders   Train, or continue a run.
python -m dqn.plan mdp=farm             Solve or evaluate a known MDP exactly.
python -m dqn.evaluate run=DIR          Score a trained agent; video=true records it.
python -m dqn.play run=DIR              Watch it play; try run=pretrained:SpaceInvaders.
python -m dqn.explain run=DIR           Picture what the network learned.
python -m dqn.report runs=DIR           Compare runs with each other and with published results.
python -m dqn.export run=DIR            Write a policy that runs without this package.
python -m dqn.lectures                  Redraw the lectures' examples and compare the learners.
"""

print(__doc__, end="")
