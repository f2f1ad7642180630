# One job after another, each with the whole machine: Hydra's basic launcher.
