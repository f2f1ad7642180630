"""The final scores of a suite: how they are defined, their aggregates, and each game's."""

from collections.abc import Iterator
from functools import partial

from dqn.analysis.report.comparison import aggregate, improvements, shared_games
from dqn.analysis.report.exhibits import Chart, Exhibit, Remark
from dqn.analysis.report.lacks import explain
from dqn.analysis.report.logs import FEWEST_GAMES, RECENT_SHARE
from dqn.analysis.report.plot_scores import plot_aggregates, plot_bars, plot_improvements
from dqn.analysis.report.scores import ByEnv, Scores, percent_by_2015_table
from dqn.analysis.report.statistics import RESAMPLES
from dqn.analysis.report.style import GREY, Colours
from dqn.analysis.report.suites import Method, Suite
from dqn.analysis.report.tables import Cell, Table
from dqn.basics import FRAMES_PER_STEP
from dqn.published.games import game_set, game_table, human_normalized
from dqn.settings.layers import protocol_layer

ATARI57_CREDIT = "Random (0%) and human (100%) scores: DeepMind's Atari-57 table, from DQN Zoo."
PAPER_CREDIT = "Random, human and DQN scores: Mnih et al. (2015), Extended Data Table 2."
PAPER_LABEL = "Published DQN (2015)"

_INTERVALS = (
    f"Intervals are 95%, from {RESAMPLES:,} resamples of the seeds within each environment. There "
    "is none where an environment has a single seed, and with few seeds they are too narrow."
)
_DEFINITIONS = {
    "training": f"the mean raw score of the training games that ended in the {RECENT_SHARE:.0%} of "
    f"steps before that, or of the last {FEWEST_GAMES} games if those are more",
    "eval": "the mean raw score of its evaluation there, interpolated if it falls between two",
    "policy_value": "the exact value of its greedy policy there, interpolated between evaluations",
}


def definition(scores: Scores, asked_steps: int | None) -> str:
    if not scores.steps:
        what = "a finished training game" if scores.measure == "training" else "an evaluation"
        return f"No run has {what}, so there are no scores."
    first, last = min(scores.steps.values()), max(scores.steps.values())
    where = f"step {first:,}" if first == last else f"from step {first:,} to {last:,}, by game"
    if not asked_steps:
        where = (
            "the end of the shortest finished one, or of the shortest if none has finished: "
            f"{where} (steps= chooses another)"
        )
    return (
        f"All runs on an environment are scored at {where}. A run's score is "
        f"{_DEFINITIONS[scores.measure]}. A run that has not got so far has no score. "
        "Where a run has none because of how it played, its method has no mean."
    )


def score_exhibits(suite: Suite, scores: Scores, colours: Colours) -> Iterator[Exhibit]:
    failed = {
        method.label: envs for method in suite.methods if (envs := scores.failed_envs(method))
    }
    # Over its other environments, an aggregate or a comparison would again be one of survivors.
    raw = {m.label: own for m in suite.methods if m.label not in failed and (own := scores.raw(m))}
    yield from _left_out(suite, scores, failed)
    if suite.is_atari and scores.of_run:
        percents = {m.label: own for m in suite.methods if (own := scores.normalized(m))}
        if lacking := [game for game in suite.envs if game not in game_table()]:
            yield Remark("", f"With no human score, and so not normalized: {', '.join(lacking)}.")
        if whole := {label: own for label, own in percents.items() if label in raw}:
            yield from _aggregates(whole, colours, "% of human", (ATARI57_CREDIT,))
        if percents:
            yield _bars(percents, colours, _unscored(suite.methods, scores))
    elif raw:
        yield from _aggregates(raw, colours, "Score", ())
    yield from _improvements(raw, colours)
    if scores.steps:
        yield _scores_table(suite, scores)


def beside_the_paper(suite: Suite, evaluations: Scores, colours: Colours) -> Iterator[Chart]:
    """Only evaluations under the paper's own protocol can stand beside its figures."""
    protocol, games = protocol_layer("nature"), game_set("atari49")
    methods = [
        method
        for method in suite.methods
        if protocol.items() <= (method.settings | {"protocol.name": "nature"}).items()
    ]
    percents = {}
    for method in methods:
        raw = evaluations.raw(method)
        if own := {g: percent_by_2015_table(g, raw[g].mean()) for g in games if g in raw}:
            percents[method.label] = own
    if percents:
        percents[PAPER_LABEL] = {
            game: percent_by_2015_table(game, float(game_table()[game]["dqn_2015"]))
            for own in percents.values()
            for game in own
        }
        yield Chart(
            "beside-2015",
            "Beside the 2015 paper",
            "Evaluations under the paper's protocol, by the paper's own human scores, which differ "
            "from those used elsewhere on this page. The paper gives the best checkpoint of one "
            "run of 200M frames; the other bars are means over seeds, at up to "
            f"{FRAMES_PER_STEP * max(evaluations.steps.values()):,} frames."
            + _unscored(methods, evaluations),
            plot_bars(percents, {**colours, PAPER_LABEL: GREY}, "2015"),
            (PAPER_CREDIT,),
        )


def _left_out(suite: Suite, scores: Scores, failed: dict[str, list[str]]) -> Iterator[Remark]:
    for label, envs in failed.items():
        yield Remark(
            "",
            f"{label} has no mean on {', '.join(envs)}, since it would be of the runs that did not "
            "fail, and so it is in no aggregate or comparison. The table of scores says why.",
        )
    if note := _unscored([m for m in suite.methods if m.label not in failed], scores):
        yield Remark("", f"The figures below are of the runs that have a score.{note}")


def _unscored(methods: list[Method], scores: Scores) -> str:
    """A sentence to append, if any of their runs has no score."""
    notes = [
        f"{method.label} ({note})"
        for method in methods
        if (
            note := explain(
                scores.lacks.get(run, 0) for runs in method.runs.values() for run in runs
            )
        )
    ]
    return f" Without a score: {', '.join(notes)}." if notes else ""


def _aggregates(
    scores: dict[str, ByEnv], colours: Colours, unit: str, credits: tuple[str, ...]
) -> Iterator[Exhibit]:
    games = shared_games(*scores.values())
    shared = [aggregate(label, own, games) for label, own in scores.items() if games]
    wider = [
        aggregate(label, own, [*own]) for label, own in scores.items() if len(own) > len(games)
    ]
    # The median is over games, so on one game it would only repeat the mean.
    names = ["IQM", "Median", "Mean"] if len(games) > 1 else ["IQM", "Mean"]
    meaning = "IQM is the mean of the middle half of the runs."
    if shared:
        scope = (
            f"On {games[0]}." if len(games) == 1 else f"On the {len(games)} games that all share."
        )
        figure = plot_aggregates(shared, names, colours, unit)
        alone = {n.lower(): partial(plot_aggregates, shared, [n], colours, unit) for n in names}
        caption = f"{scope} {meaning} {_INTERVALS}"
        yield Chart("aggregates", "Aggregate scores", caption, figure, credits, alone)
    else:
        yield Remark("Aggregate scores", "The methods share no game, so these cannot be compared.")
    if wider:
        names = ["IQM", "Median", "Mean"]
    rows: list[list[Cell]] = [
        [row.label, row.games, row.runs, *(row.estimates[name] for name in names)]
        for row in shared + wider
    ]
    caption = f"{unit}; any interval is in brackets. " + (
        "Median and mean are over the games' means. " if "Median" in names else ""
    )
    if wider:
        caption += "A method with more games than all share has a further row, for all its own."
    yield Table("aggregates", "", caption, ["Method", "Envs", "Runs", *names], rows)


def _bars(percents: dict[str, ByEnv], colours: Colours, unscored: str) -> Chart:
    means = {
        label: {game: float(seeds.mean()) for game, seeds in own.items()}
        for label, own in percents.items()
    }
    figure = plot_bars(means, colours, "Atari-57")
    title = "Human-normalized score by game"
    return Chart(
        "human-normalized", title, f"Means over seeds.{unscored}", figure, (ATARI57_CREDIT,)
    )


def _improvements(raw: dict[str, ByEnv], colours: Colours) -> Iterator[Exhibit]:
    if pairs := improvements(raw):
        caption = (
            "The chance that a run of one method outscores a run of the other, averaged over the "
            f"environments that both have. A tie counts half. {_INTERVALS}"
        )
        title = "Probability of improvement"
        yield Chart("improvement", title, caption, plot_improvements(pairs, colours))
        yield Table("improvement", "", "", ["Method", "Beats", "Envs", "Probability"], pairs)


def _scores_table(suite: Suite, scores: Scores) -> Table:
    raw = {method.label: scores.raw(method) for method in suite.methods}
    rows = []
    for env, step in scores.steps.items():
        for method in (method for method in suite.methods if env in method.runs):
            runs, seeds = method.runs[env], raw[method.label].get(env)
            mean = low = high = share = None
            if seeds is not None:
                mean, low, high = float(seeds.mean()), float(seeds.min()), float(seeds.max())
                share = human_normalized(env, mean)
            scored = sum(run in scores.of_run for run in runs)
            row: list[Cell] = [env, method.label, step, scored, mean, low, high]
            if suite.is_atari:
                row.append(None if share is None else 100 * share)
            rows.append([*row, explain(scores.lacks[run] for run in runs)])
    columns = ["Env", "Method", "At step", "Seeds", "Mean", "Lowest", "Highest"]
    columns += ["% of human"] if suite.is_atari else []
    caption = "Raw scores, over the seeds that have one."
    return Table("scores", "Scores", caption, [*columns, "Without a score"], rows)
