import re
import shlex

import nbformat
from nbclient import NotebookClient

from tests.support.runs import ROOT, unseen

SHORTER = {
    "play": {"max_steps": 5},
    "evaluate": {"max_steps": 50},
    "train env=Breakout": {"steps": 256, "eval.every_steps": 0},
    "train -m": {"steps": 1500},
}


def test_the_tutorials_commands_run_in_order(command, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    lines = [line.removeprefix("python -m dqn.") for line in "".join(blocks).splitlines()]
    assert len(lines) == 8
    for line in lines:
        name, *words = shlex.split(line)
        shorter = next((keys for start, keys in SHORTER.items() if line.startswith(start)), {})
        kept = [word for word in words if word.partition("=")[0] not in shorter]
        command(name, *kept, shorter, prepare=unseen).succeeds()
    assert "target_every_steps=0" in (tmp_path / "ablation-report/index.html").read_text()


def test_the_class_notebook_runs_and_every_method_nears_the_exact_answer(tmp_path):
    notebook = nbformat.read(ROOT / "examples/class.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    figure, printed = [cell for cell in notebook.cells if cell.cell_type == "code"][-1].outputs
    assert "image/png" in figure.data
    distances = [float(line.split()[-1]) for line in printed.text.splitlines()]
    assert len(distances) == 4
    assert max(distances) < 0.02 * 529
