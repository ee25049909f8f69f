"""Gymnasium's spaces as the native learners' flat observations and numbered actions, without importing Gymnasium."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._input import Array

_ARRAYS = ("Box", "Discrete", "MultiBinary", "MultiDiscrete")


def _kind(space: object) -> str | None:
    return next((own.__name__ for own in type(space).__mro__ if own.__name__ in (*_ARRAYS, "Dict", "Tuple")), None)


class Space(NamedTuple):
    """An array of numbers or of whole choices, or a tuple or dict of such spaces. It is all plain data."""

    shape: tuple[int, ...] = ()
    dtype: str = "float64"
    # For choices, the first value of each and their number.
    starts: Sequence[int] | None = None
    counts: Sequence[int] | None = None
    # For a tuple or a dict, each position or key with its space.
    parts: Sequence[tuple[int | str, Space]] | None = None

    @classmethod
    def of(cls, space: Any, *, acting: bool) -> Space:
        """A Gymnasium space of observations or, if `acting`, of actions."""
        kind = _kind(space)
        if kind in ("Dict", "Tuple") and not acting:
            inner = space.spaces.items() if kind == "Dict" else enumerate(space.spaces)
            parts = [(key, cls.of(own, acting=False)) for key, own in inner]
            if all(isinstance(key, int | str) for key, _ in parts):
                return cls(parts=parts)
        if kind not in _ARRAYS:
            role, more = ("action", "") if acting else ("observation", ", or a Tuple or a Dict of those by name")
            raise TypeError(f"the {role} space {space!r} is not supported: use one of {', '.join(_ARRAYS)}{more}")
        plain = cls(tuple(map(int, space.shape)), np.dtype(space.dtype).name)
        if kind == "Box" and (not acting or np.dtype(space.dtype).kind == "f"):
            return plain

        def each(values: Any) -> list[int]:
            return [int(value) for value in np.broadcast_to(values, plain.shape).flat]

        if kind == "Box":
            counts = [high - low + 1 for low, high in zip(each(space.low), each(space.high), strict=True)]
            return plain._replace(starts=each(space.low), counts=counts)
        counts = each(2 if kind == "MultiBinary" else space.n if kind == "Discrete" else space.nvec)
        return plain._replace(starts=each(getattr(space, "start", 0)), counts=counts)

    @classmethod
    def read(cls, written: Any) -> Space:
        """A space from its JSON."""
        shape, dtype, starts, counts, parts = written
        if np.dtype(dtype).kind not in "biuf" or not all(type(side) is int and side >= 0 for side in shape):
            raise ValueError(f"no array has the type {dtype} and the shape {shape}")
        if counts is not None:
            starts, counts = list(map(int, starts)), list(map(int, counts))
            if not len(starts) == len(counts) == math.prod(shape):
                raise ValueError("the choices do not fill their shape")
        inner = None if parts is None else [(key, cls.read(own)) for key, own in parts]
        return cls(tuple(shape), dtype, starts, counts, inner)

    def ordered_like(self, other: Space) -> Space:
        """With the keys of each dict in the other's order. To Gymnasium, dicts in any order are equal."""
        own = dict(self.parts or ())
        if not other.parts or own.keys() != dict(other.parts).keys():
            return self
        return self._replace(parts=[(key, own[key].ordered_like(part)) for key, part in other.parts])

    @property
    def size(self) -> int:
        """The length of a flat observation."""
        return math.prod(self.shape) if self.parts is None else sum(own.size for _, own in self.parts)

    def features(self) -> list[object]:
        """What each number of a flat observation is, in Rust's terms."""
        if self.parts is not None:
            return [feature for _, own in self.parts for feature in own.features()]
        return ["number"] * self.size if self.counts is None else [{"category": count} for count in self.counts]

    def flatten(self, observation: Any, name: str = "the observation") -> list[float]:
        """An observation as a list, in which choices count from 0."""
        if self.parts is not None:
            return [value for key, own in self.parts for value in own.flatten(*self._part(observation, key, name))]
        try:
            array = np.asarray(observation)
        except ValueError:
            array = np.array(None)
        if array.dtype.kind not in "biuf":
            raise ValueError(f"{name} must be numbers of the shape {self.shape}, but it is {observation!r:.80}")
        if array.shape != self.shape:
            raise ValueError(f"{name} has the shape {array.shape}, but its space has the shape {self.shape}")
        values: list[float] = array.ravel().tolist()
        if self.starts is None or self.counts is None:
            return values
        for value, start, count in zip(values, self.starts, self.counts, strict=True):
            if not start <= value < start + count or value % 1:
                raise ValueError(f"{name} holds {value}, but its space is {start} to {start + count - 1}")
        return [value - start for value, start in zip(values, self.starts, strict=True)]

    def _part(self, observation: Any, key: int | str, name: str) -> tuple[Any, str]:
        keys = [key for key, _ in self.parts or ()]
        if isinstance(observation, Mapping):
            found = key in observation
        else:
            is_list = isinstance(observation, tuple | list | np.ndarray) and getattr(observation, "ndim", 1) > 0
            found = is_list and keys == list(range(len(observation)))
        if not found:
            raise ValueError(f"{name} must have the parts {keys}, but it is {observation!r:.80}")
        return observation[key], f"{name}[{key!r}]"

    def action(self, number: int, controls: list[float]) -> int | Array:
        """The action with this number or these controls, as the environment takes it."""
        if self.starts is None or self.counts is None:
            return np.array(controls, self.dtype).reshape(self.shape)
        if not self.shape:
            return self.starts[0] + number
        return np.add(np.unravel_index(number, self.counts), self.starts).astype(self.dtype).reshape(self.shape)


class Layout(NamedTuple):
    """The spaces of an environment."""

    observations: Space
    actions: Space

    @classmethod
    def plain(cls, features: list[Any], actions: dict[str, Any]) -> Layout:
        """That of a Rust environment: a list of numbers, or one alone if it is a category."""
        if len(features) == 1 and features != ["number"]:
            seen = Space((), "int64", [0], [features[0]["category"]])
        else:
            seen = Space((len(features),))
        if "discrete" in actions:
            return cls(seen, Space((), "int64", [0], [actions["discrete"]]))
        return cls(seen, Space((len(actions["continuous"]),)))

    @classmethod
    def read(cls, written: Any, features: list[Any], actions: dict[str, Any]) -> Layout:
        """That of a model file, if it fits the agent there."""
        if written is None:
            return cls.plain(features, actions)
        try:
            seen, done = map(Space.read, written)
            wanted = len(actions["continuous"]) if done.counts is None else actions["discrete"]
            given = done.size if done.counts is None else math.prod(done.counts)
            if seen.size == len(features) and seen.features() == features and given == wanted:
                return cls(seen, done)
        except (LookupError, OverflowError, TypeError, ValueError):
            pass
        raise ValueError("the model is inconsistent: its spaces do not fit its agent")


def _time_limit(env: Any) -> int | None:
    limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    # Only `gymnasium.make` gives a spec, and without one a `TimeLimit` shows its limit nowhere else.
    if not limit and hasattr(env, "has_wrapper_attr") and env.has_wrapper_attr("_max_episode_steps"):
        limit = env.get_wrapper_attr("_max_episode_steps")
    return int(limit) if limit else None


def _reward(given: Any) -> float:
    if (array := np.asarray(given)).size == 1:
        number = array.item()
        if array.dtype.kind in "biufO" and hasattr(number, "__float__"):
            return float(number)
    raise ValueError(f"the reward from env.step must be one number, but it is {given!r:.80}")


class Adapter:
    """An environment with Gymnasium's interface, as the native module calls it. Its dicts are ordered as in `seen`."""

    def __init__(self, env: Any, seen: Space | None = None) -> None:
        if absent := [
            name for name in ("observation_space", "action_space", "reset", "step") if not hasattr(env, name)
        ]:
            hint = f"; make it with gymnasium.make({env!r})" if isinstance(env, str) else ""
            raise TypeError(f"{type(env).__name__} is no environment: it has no {absent[0]}{hint}")
        if hasattr(env, "single_action_space"):
            raise TypeError("a vector environment is not supported: give one environment")
        self.env, observations = env, Space.of(env.observation_space, acting=False)
        self.layout = Layout(observations.ordered_like(seen or observations), Space.of(env.action_space, acting=True))
        actions: dict[str, object]
        if (counts := self.layout.actions.counts) is not None:
            actions = {"discrete": min(math.prod(counts), 2**63)}
        else:
            bounds = np.stack([np.ravel(env.action_space.low), np.ravel(env.action_space.high)], axis=1)
            if not np.isfinite(bounds).all():
                raise ValueError(f"the action space {env.action_space!r} has no bounds to be cut into levels between")
            actions = {"continuous": bounds.tolist()}
        self.spaces = json.dumps([self.layout.observations.features(), actions, _time_limit(env)])

    def reset(self, seed: int) -> list[float]:
        answer = self.env.reset(seed=seed)
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise TypeError(f"env.reset must return (observation, info), but it returned {answer!r:.80}")
        return self.layout.observations.flatten(answer[0], "the observation from env.reset")

    def step(self, number: int, controls: list[float]) -> tuple[list[float], float, bool, bool]:
        seen, done = self.layout
        answer = self.env.step(done.action(number, controls))
        try:
            observation, reward, terminated, truncated, _ = answer
            terminated, truncated = bool(terminated), bool(truncated)
        except (TypeError, ValueError):
            expected = "(observation, reward, terminated, truncated, info)"
            raise TypeError(f"env.step must return {expected}, but it returned {answer!r:.80}") from None
        reward = reward if isinstance(reward, float) else _reward(reward)
        return seen.flatten(observation, "the observation from env.step"), reward, terminated, truncated
