"""Hydra's own settings for `dqn.train -m`: the launcher and the sweeper, as it composes them."""

from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult
from hydra.types import HydraContext, RunMode, TaskFunction
from omegaconf import DictConfig, OmegaConf

from dqn.cli.overrides import as_typed
from dqn.documents import read_yaml
from dqn.errors import UserError, require_extra
from dqn.settings import layers

BASIC_SWEEPER = "hydra._internal.core_plugins.basic_sweeper.BasicSweeper"
PRESET_OF_PLUGIN = {"joblib": "local", "submitit_slurm": "slurm"}
SEARCH_DEFAULTS = {"direction": None, "max_failure_rate": 1.0}
"""Optuna's own are to minimize whatever the objective, and to give up when one trial diverges."""


class CheckedFiles(FileConfigSource):
    """Hydra reads a folder through this, so its files pass the same checks as all others."""

    @staticmethod
    def scheme() -> str:
        return "checked"

    def load_config(self, config_path: str) -> ConfigResult:
        path = Path(self.path, self._normalize_file_name(config_path))
        content = read_yaml(path)
        is_global = "hydra" in content or not config_path.startswith("hydra/")
        if is_global and (stray := content.keys() - {"defaults", "hydra", "job", "objective"}):
            raise UserError(f"In {path}, {min(stray)} is unknown. A preset's keys go under hydra.")
        header = {"package": "_global_" if is_global else None}
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), header)


class HydraSetup:
    def __init__(self, words: list[str]) -> None:
        named = dict(word.partition("=")[::2] for word in words)
        usual = PRESET_OF_PLUGIN.get(named.get("hydra/launcher", ""), "serial")
        self.launcher = named.get("launcher", usual)
        layers.choice_file("launcher", self.launcher)
        self._words = [f"launcher={self.launcher}", *words]
        self._loader = _config_loader()

        config = self.compose()
        sweeper = config.hydra.sweeper
        self.searches = sweeper._target_.endswith(".OptunaSweeper")
        if not self.searches and sweeper._target_ != BASIC_SWEEPER:
            raise UserError(f"{sweeper._target_} is not supported. Use hydra/sweeper=optuna.")
        if config.objective and not self.searches:
            raise UserError("objective is for a search. Add hydra/sweeper=optuna.")
        self.sweeper_params = [f"{key}={text}" for key, text in (sweeper.params or {}).items()]

    def compose(self, logs: Path | None = None) -> DictConfig:
        where = [f"hydra.sweep.dir={as_typed(str(logs))}"] if logs else []
        try:
            return self._loader.load_configuration("sweep", self._words + where, RunMode.MULTIRUN)
        except RecursionError:
            reason = "the defaults of a preset form a cycle."
        except (HydraException, ValueError) as error:
            missing = (
                str(error.missing_cfg_file) if isinstance(error, MissingConfigException) else ""
            )
            if missing.startswith("hydra/launcher/"):
                require_extra("sweep", "joblib", "submitit", "hydra_plugins")
            if missing == "hydra/sweeper/optuna":
                require_extra("search", "optuna")
            said = str(error) or str(error.__cause__)
            reason = " ".join(said.partition("Config search path")[0].split())
        raise UserError(f"Cannot use {' '.join(self._words)}: {reason}")

    def sweeper(self, config: DictConfig, task: TaskFunction) -> Any:
        config.hydra.sweeper.params = None  # they count as typed, and have been read
        return Plugins.instance().instantiate_sweeper(
            config=config,
            hydra_context=HydraContext(self._loader, Callbacks(config)),
            task_function=task,
        )


def _config_loader() -> ConfigLoaderImpl:
    version.setbase("1.3")
    setup_globals()
    Plugins.instance().register(CheckedFiles)
    store = ConfigStore.instance()
    if "optuna.yaml" in store.list("hydra/sweeper"):
        optuna = OmegaConf.merge(store.load("hydra/sweeper/optuna.yaml").node, SEARCH_DEFAULTS)
        store.store("optuna", optuna, group="hydra/sweeper")
    search_path = create_config_search_path(f"checked://{layers.CONF}")
    if folder := layers.config_dir():
        search_path.append("config-dir", f"checked://{folder}", SearchPathQuery(provider="main"))
    return ConfigLoaderImpl(search_path)
