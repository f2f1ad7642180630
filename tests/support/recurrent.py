"""Torsos that read a stack of frames in order, with every kind of dropout."""

from torch import nn

from tests.support.runs import tiny


def overrides(name):
    torso = {"agent.network": f"{__file__}:{name}", "agent.frame_stack": 3}
    usual = tiny("CartPole-v1", "adam")
    return {key: usual[key] for key in usual if key != "agent.network.channels"} | torso


class Gru(nn.Module):
    kind = nn.GRU

    def __init__(self, shape):
        super().__init__()
        self.recurrent = self.kind(shape[-1], 8, num_layers=2, dropout=0.5, batch_first=True)
        self.dropout = nn.Dropout(0.5)

    def forward(self, stacks):
        self.recurrent.flatten_parameters()
        return self.dropout(self.recurrent(stacks)[0][:, -1])


class Lstm(Gru):
    kind = nn.LSTM
