import socket
import subprocess
import sys
import time
from statistics import fmean
from types import SimpleNamespace

import pytest
import yaml
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata
from tensorboard.summary.writer import event_file_writer

from tests.support.runs import ROOT, lines, train

TABLE = {"env": "FrozenLake-v1", "agent": "tabular", "steps": 1000, "agent.gamma": 0.75}


def test_tensorboard_reads_the_hparams_the_settings_and_the_length(tmp_path):
    run = train(tmp_path / "run", TABLE).path
    events = EventAccumulator(str(run)).Reload()
    content = events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
    hparams = metadata.parse_session_start_info_plugin_data(content).hparams
    assert hparams["agent.gamma"].number_value == 0.75
    assert hparams["agent.name"].string_value == "tabular"
    text = events.Tensors("settings")[-1].tensor_proto.string_val[0].decode()
    assert yaml.safe_load(text.strip("`").removeprefix("yaml"))["steps"] == 1000
    length = fmean(game["length"] for game in lines(run, "episode")[-32:])
    assert lines(run, "train")[-1]["length"] == pytest.approx(length)
    assert events.Tensors("train/length")[-1].step == 1000


def test_wandb_hears_of_the_folder_once_and_finds_a_name_that_it_reads(tmp_path, monkeypatch):
    heard, began = [], int(time.time())

    class Hooked(event_file_writer.EventFileWriter):
        def __init__(self, logdir, **options):
            heard.append(logdir)
            super().__init__(logdir, **options)

    monkeypatch.setitem(sys.modules, "wandb", SimpleNamespace(run=object()))
    monkeypatch.setattr(event_file_writer, "EventFileWriter", Hooked)
    run = train(tmp_path / "run", TABLE).path
    [file] = run.glob("events.*")
    stamp, _, rest = file.name.removeprefix("events.out.tfevents.").partition(".")
    train(run, {"steps": 1500})
    assert heard == [str(run)]
    assert int(stamp) >= began
    assert rest.startswith(socket.gethostname())


def test_a_tabular_run_does_not_import_pytorch(tmp_path):
    script = (
        "import sys; from dqn.training import experiment, start;"
        f"start.train(experiment.plan_experiment({TABLE | {'run_dir': str(tmp_path)}}));"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True, capture_output=True)
