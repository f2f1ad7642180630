import numpy as np

from dqn.mdp.worked_examples import WorkedExample, worked_examples


def test_we_reproduce_every_number_of_the_lectures():
    examples = worked_examples()
    assert len(examples) > 20
    assert [(row.what, row.ours) for row in examples if not row.agrees] == []


def test_agreement_is_to_the_lectures_last_digit():
    assert WorkedExample("", "1.25, 2", np.array([1.254, 2])).agrees
    assert not WorkedExample("", "1.25, 2", np.array([1.256, 2])).agrees
