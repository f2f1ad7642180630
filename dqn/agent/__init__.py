"""The parts of a deep Q-learner: networks, heads, targets, the actor and the learner."""
