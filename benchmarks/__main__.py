"""scripts/benchmark [NAME [OPTIONS]]: run one benchmark, or all that take only minutes."""

import importlib
import sys

IN_MINUTES = (
    "speed",
    "limits",
    "recipes",
    "cartpole",
    "values",
    "full_replay",
    "resuming",
    "sharing",
    "commands",
    "features",
    "tabular",
    "planning",
    "report",
)
BY_NAME_ONLY = ("learning", "scoreboard", "pretrained", "gpu")

name, *options = sys.argv[1:] or [""]
if name and name not in IN_MINUTES + BY_NAME_ONLY:
    sys.exit(f"{__doc__}\nNames: {', '.join(IN_MINUTES + BY_NAME_ONLY)}")
for chosen in [name] if name else IN_MINUTES:
    print(f"## {chosen}\n", flush=True)
    importlib.import_module(f"benchmarks.{chosen}").main(options)
