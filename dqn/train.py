"""Train an agent, or continue the run that is already in run_dir.

  python -m dqn.train env=SpaceInvaders
  python -m dqn.train env=Pong agent=refit minutes=30
  python -m dqn.train env=CartPole-v1 agent=adam agent.target=double
  python -m dqn.train env=farm agent=tabular
  python -m dqn.train run_dir=runs/Pong/fast/seed0 steps=2e6
  python -m dqn.train -m env=Pong,Breakout seed=0,1,2 launcher=local   (or serial, or slurm)

Defaults come from the recipe and the kind of environment; add `--cfg job` to print them.
"""

import os
import signal

from dqn.cli.command import command_line
from dqn.cli.overrides import read_flags, read_overrides
from dqn.settings.run import TrainKeys


def main() -> None:
    # As the first process of a container, we would ignore a signal that has no handler.
    # It does not raise, since Python drops an exception that lands in a finalizer.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    with command_line(__doc__, TrainKeys, show_defaults=False) as words:
        arguments, multirun, print_only = read_flags(words)
        if multirun:
            from dqn.cli.sweep import sweep

            sweep(arguments, print_only)
            return
        overrides = read_overrides(TrainKeys, arguments)

        # Imported late, so that --help and a mistyped key are answered at once.
        from dqn.training.experiment import plan_experiment
        from dqn.training.start import train

        experiment = plan_experiment(overrides)
        if print_only:
            print(experiment.settings.as_yaml(exclude={"origin"}))
        else:
            train(experiment)


if __name__ == "__main__":
    main()
