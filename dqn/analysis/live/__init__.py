"""`dqn.play`: a game in progress, the viewer's controls, and the window that shows both."""
