"""The Q-network and its pieces. All are ordinary PyTorch modules."""
