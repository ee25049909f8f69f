"""The learners of agents."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from .. import _native
from .._input import Array, Floats
from .._params import (
    Allowed,
    Param,
    RandomState,
    at_least,
    declared,
    estimator,
    random_state_param,
    refusal,
    to_seed,
    verbose_param,
)
from .._signals import not_fitted
from .._tables import Path
from ..base import BaseEstimator
from ._spaces import Adapter, Layout, Space
from ._worlds import BuiltIn, QTable

if TYPE_CHECKING:
    from typing_extensions import Self

_COUNT = at_least(1, whole=True)


class Progress(NamedTuple):
    """Where a training stands. The returns are means: of twenty recent episodes, and of the best policy's trials."""

    step: int
    steps: int
    episodes: int
    epsilon: float
    recent_return: float | None
    best_return: float | None


class Episodes(NamedTuple):
    """For each episode of a training: the step that ended it, its return, and whether it was a trial."""

    steps: Array
    returns: Floats
    is_trial: Array


class Kept(NamedTuple):
    """The step at which the best policy was frozen, the number of its trials, and its mean return in those."""

    step: int
    trials: int
    mean_return: float


@functools.cache
def _declarations(learner: str) -> Any:
    return json.loads(_native.agent_settings(learner))


def _frozen(value: object) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _setting(learner: str, name: str) -> Any:
    """A parameter whose default, meaning and range are declared in Rust, which also checks it."""
    default, doc, allowed = _declarations(learner)[name]
    param = Param(doc, Allowed(allowed, lambda _: True), name)
    return dataclasses.field(default=_frozen(default), metadata={Param: param})


def _source(env: Any, seen: Space | None = None) -> tuple[_native.World | Adapter, Layout]:
    if isinstance(env, BuiltIn):
        return env._world, env._layout
    adapter = Adapter(env, seen)
    return adapter, adapter.layout


def _count(name: str, value: int) -> int:
    if not _COUNT.admits(value) or value >= 2**63:
        raise ValueError(f"{name} must be {_COUNT.words}, but it is {value!r}")
    return int(value)


class Agent(BaseEstimator):
    """What the learners of agents share."""

    _learner_name: ClassVar[str]
    _fitted: tuple[_native.Agent, Layout]
    verbose: int
    random_state: RandomState

    def fit(self, env: Any, steps: int = 100_000, *, callback: Callable[[Progress], object] | None = None) -> Self:
        """Learn afresh from `steps` calls of `env.step`. `callback` is told of the progress twenty times.

        Every `env.reset` gets a seed that comes from `random_state`. If training fails, the agent stays as it was.
        """
        settings = []
        for name, param in declared(self).items():
            value = getattr(self, name)
            if param.allowed and not param.allowed.admits(value):
                raise refusal(self, name, param.allowed.words)
            if param.native:
                settings.append((name, value.tolist() if isinstance(value, np.ndarray) else value))

        def watch(line: str, *figures: Any) -> None:
            if self.verbose:
                print(f"[{type(self).__name__}] {line}", flush=True)
            if callback is not None:
                callback(Progress(*figures))

        (source, layout), steps, seed = _source(env), _count("steps", steps), to_seed(self.random_state)
        agent = _native.Agent.fit(self._learner_name, settings, source, json.dumps(layout), steps, seed, watch)
        self._fitted = agent, layout
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def _agent(self) -> _native.Agent:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(self)
        return self._fitted[0]

    def predict(self, observation: Any) -> Any:
        """The best action for one observation, as `env.step` takes it."""
        agent, (seen, done) = self._agent, self._fitted[1]
        return done.action(*agent.act(seen.flatten(observation)))

    def q_values(self, observation: Any) -> Floats:
        """The discounted return that it expects after each of `actions_`."""
        return self._agent.q_values(np.array(self._fitted[1].observations.flatten(observation), float))

    def evaluate(self, env: Any, episodes: int = 20, *, random_state: RandomState = 0) -> Floats:
        """The return of each of some new episodes, which it plays without exploring."""
        agent, (source, _) = self._agent, _source(env, self._fitted[1].observations)
        return np.array(agent.evaluate(source, _count("episodes", episodes), to_seed(random_state)))

    def save(self, path: Path) -> None:
        """Write the model file, which `schuss.load` turns back into this agent."""
        _native.write_file(path, self._agent.to_bytes())

    @property
    def actions_(self) -> Array:
        """The actions that it chooses from."""
        menu = self._agent.menu()
        return np.array([self._fitted[1].actions.action(*action) for action in enumerate(menu)])

    @property
    def episodes_(self) -> Episodes:
        """The episodes of its training."""
        steps, returns, is_trial = self._agent.episodes()
        return Episodes(np.array(steps, np.int64), np.array(returns), np.array(is_trial, bool))

    @property
    def kept_(self) -> Kept | None:
        """Which policy it has, if not simply the last."""
        kept = json.loads(self._agent.about())["kept"]
        return None if kept is None else Kept(**kept)

    def table(self) -> QTable:
        """Its Q values in every state, if its observations are discrete. Of several, the last changes fastest."""
        return QTable(self._agent.table().reshape(-1, json.loads(self._agent.about())["choices"]))


_deep = functools.partial(_setting, "dqn")
_tabular = functools.partial(_setting, "q_learning")


@estimator
class DQN(Agent):
    """Deep Q-learning, for discrete or continuous actions. It keeps the best policy that training passes through."""

    _learner_name = "dqn"

    hidden: Sequence[int] = _deep("hidden")
    action_input: bool = _deep("action_input")
    dueling: bool = _deep("dueling")
    double: bool = _deep("double")
    discount: float = _deep("discount")
    lookahead: int = _deep("lookahead")
    learning_rate: float = _deep("learning_rate")
    final_rate_share: float = _deep("final_rate_share")
    batch_size: int = _deep("batch_size")
    buffer_size: int = _deep("buffer_size")
    warm_up: int | None = _deep("warm_up")
    learn_every: int = _deep("learn_every")
    batches: int = _deep("batches")
    soft_update: float = _deep("soft_update")
    target_every: int = _deep("target_every")
    epsilon_start: float = _deep("epsilon_start")
    epsilon_end: float = _deep("epsilon_end")
    epsilon_share: float = _deep("epsilon_share")
    persistence: int = _deep("persistence")
    trial_share: float = _deep("trial_share")
    levels: int | None = _deep("levels")
    time_limit: int | None = _deep("time_limit")
    verbose: int = verbose_param()
    random_state: RandomState = random_state_param()


@estimator
class QLearning(Agent):
    """Q-learning with a table, for discrete observations."""

    _learner_name = "q_learning"

    discount: float = _tabular("discount")
    learning_rate: float = _tabular("learning_rate")
    decay: float = _tabular("decay")
    epsilon_start: float = _tabular("epsilon_start")
    epsilon_end: float = _tabular("epsilon_end")
    epsilon_share: float = _tabular("epsilon_share")
    levels: int | None = _tabular("levels")
    time_limit: int | None = _tabular("time_limit")
    verbose: int = verbose_param()
    random_state: RandomState = random_state_param()


def revive(agent: _native.Agent) -> Agent:
    """A model file's agent, with the parameters and the seed that trained it."""
    about = json.loads(agent.about())
    kind = next((kind for kind in (DQN, QLearning) if kind._learner_name == about["learner"]), None)
    if kind is None or not dict(about["settings"]).keys() <= _declarations(kind._learner_name).keys():
        raise ValueError(f"this schuss lacks the learner {about['learner']!r} or one of its settings; upgrade schuss")
    revived: Agent = kind(**{name: _frozen(value) for name, value in about["settings"]}, random_state=about["seed"])
    revived._fitted = agent, Layout.read(about["layout"], about["features"], about["actions"])
    return revived
