"""A target rule of your own: mellowmax (Asadi and Littman, 2017) in place of the max.

python -m dqn.train env=Pong agent=examples/mellowmax.yaml
python -m dqn.train -m env=Pong agent=examples/mellowmax.yaml agent.args.Mellowmax.omega=30,300
"""

from dataclasses import dataclass

from dqn.api import Backup, Batch, Predict


@dataclass
class Mellowmax:
    """y = r + gamma log(mean exp(omega Q(s', .))) / omega, which lies between mean and max."""

    omega: float = 100.0

    def td_target(self, batch: Batch, online: Predict, target: Predict) -> Backup:
        q = target(batch.next_observations).values  # [B, actions]; -inf where not allowed
        log_mean = (self.omega * q).logsumexp(1) - q.isfinite().sum(1).log()
        return Backup(batch.rewards, batch.discounts, log_mean / self.omega)
