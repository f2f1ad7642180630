import json
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from dqn.analysis import learner_race


@pytest.mark.parametrize("values", [[3.0], [0.0], [None, 3.0] * 15], ids=["one", "zero", "lone"])
def test_points_that_make_no_line_are_drawn(monkeypatch, tmp_path, values):
    lines = [
        {"kind": "eval", "step": step, "q_error": value, "policy_value": value}
        for step, value in enumerate(values, start=1)
    ]
    (tmp_path / "metrics.jsonl").write_text("\n".join(map(json.dumps, lines)))
    run, figures = SimpleNamespace(folder=SimpleNamespace(path=tmp_path)), []
    monkeypatch.setattr(learner_race, "plan_experiment", lambda *_, **__: run)
    monkeypatch.setattr(learner_race, "train", lambda _: None)
    monkeypatch.setattr(Figure, "savefig", lambda figure, _, **how: figures.append(figure))
    learner_race.draw_race("farm", 10, 0, tmp_path)

    [figure] = figures
    figure.set_layout_engine("none")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    with_curves = np.array(canvas.buffer_rgba())
    for line in figure.axes[0].lines:
        line.set_visible(False)
    canvas.draw()
    assert (with_curves != np.array(canvas.buffer_rgba())).any()
