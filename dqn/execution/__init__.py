"""How the agent's work is carried out. It changes how soon, never what is computed."""
