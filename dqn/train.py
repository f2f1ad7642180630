"""Train an agent, or continue the run that is already in run_dir.

  python -m dqn.train env=SpaceInvaders
  python -m dqn.train env=Pong agent=refit minutes=30
  python -m dqn.train env=CartPole-v1 agent=adam agent.target=double
  python -m dqn.train env=farm agent=tabular
  python -m dqn.train run_dir=runs/Pong/fast/seed0 steps=2e6
  python -m dqn.train -m env=Pong,Breakout seed=0,1,2 launcher=local   (or serial, or slurm)
  python -m dqn.train --config-dir my_conf env=Pong agent=mine         (my_conf/agent/mine.yaml)
  python -m dqn.train -m env=CartPole-v1 hydra/sweeper=optuna hydra.sweeper.n_trials=20 \\
      'agent.optimizer.rate=tag(log,interval(1e-4,1e-2))'

The defaults below are those of agent=fast on Atari. To see any other command's, add `--cfg job`.
"""

import os
import signal

from dqn.cli.command import command_line
from dqn.cli.overrides import Flags, read_choices, read_flags, read_overrides
from dqn.settings import layers
from dqn.settings.run import TrainKeys


def main() -> None:
    # As the first process of a container, we would ignore a signal that has no handler.
    # It does not raise, since Python drops an exception that lands in a finalizer.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    with command_line(__doc__, TrainKeys, _defaults_on_atari) as words:
        flags = read_flags(words)
        with layers.using_config_dir(flags.config_dir):
            (_train_many if flags.multirun else _train_one)(flags)


def _defaults_on_atari() -> layers.Flat:
    agent, protocol = layers.DEFAULT_AGENT, layers.DEFAULT_PROTOCOL
    keys = layers.protocol_layer(protocol) | layers.recipe_layers(agent, "atari")
    settled = layers.settle(keys | {"env": "Pong"}).flat()
    return settled | {"env": None, "action_mask": None, "agent": agent, "protocol": protocol}


def _train_one(flags: Flags) -> None:
    overrides = read_overrides(TrainKeys, flags.arguments)

    # Imported late, so that --help and a mistyped key are answered at once.
    from dqn.training.experiment import plan_experiment
    from dqn.training.start import train

    experiment = plan_experiment(overrides)
    if flags.print_only:
        print(experiment.settings.as_yaml(exclude={"origin"}))
    else:
        train(experiment)


def _train_many(flags: Flags) -> None:
    typed = read_choices(TrainKeys, flags.arguments, sweep=True)

    from dqn.cli.hydra_setup import HydraSetup
    from dqn.cli.search import search
    from dqn.cli.sweep import sweep

    setup = HydraSetup(flags.for_hydra)
    values = read_choices(TrainKeys, setup.sweeper_params, sweep=True) | typed
    (search if setup.searches else sweep)(values, setup, flags.print_only)


if __name__ == "__main__":
    main()
