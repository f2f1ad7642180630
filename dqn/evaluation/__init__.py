"""Playing games with a fixed policy: shared by training and by `dqn.evaluate`."""
