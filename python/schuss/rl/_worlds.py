"""Finite Markov decision processes, and the built-in environments."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._input import Array, Data, Floats
from ._spaces import Layout


def discounted_return(rewards: Data, discount: float) -> float:
    """The sum of the rewards, each multiplied by `discount` once for every step before it."""
    values = np.asarray(rewards, float)
    if values.ndim != 1 or not np.isfinite(values).all() or not 0 <= discount <= 1:
        raise ValueError("a return needs a list of finite rewards, and a discount from 0 to 1")
    return _native.discounted_return(values.tolist(), discount)


class QTable(NamedTuple):
    """The expected discounted return of each action in each state: `q[state, action]`."""

    q: Floats

    @property
    def values(self) -> Floats:
        """The value of each state, which is that of its best action."""
        return np.asarray(self.q.max(axis=1))

    @property
    def policy(self) -> Array:
        """The best action in each state; of equals, the first."""
        return np.asarray(self.q.argmax(axis=1))


class BuiltIn:
    """An environment that is Rust code, with Gymnasium's `reset` and `step`. Training in it needs no Python."""

    _world: _native.World

    def __init_subclass__(cls) -> None:
        if {"reset", "step"} & vars(cls).keys():
            raise TypeError("training calls neither reset nor step of a built-in environment: subclass gymnasium.Env")

    @cached_property
    def _layout(self) -> Layout:
        return Layout.plain(*json.loads(self._world.spaces()))

    def _seen(self, values: list[float]) -> int | Floats:
        return np.array(values) if self._layout.observations.shape else int(values[0])

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[int | Floats, dict[str, Any]]:
        """Begin an episode, and return its first observation and an empty dict."""
        if options:
            raise ValueError(f"{type(self).__name__} has no options, but was given {options!r:.80}")
        return self._seen(self._world.reset(seed)), {}

    def step(self, action: Any) -> tuple[int | Floats, float, bool, bool, dict[str, Any]]:
        """Return the next observation, the reward, whether the task has ended, whether time is up, and {}."""
        if (number := operator.index(action)) < 0:
            raise ValueError(f"there is no action {number}: they count from 0")
        observation, reward, terminated, truncated = self._world.step(number)
        return self._seen(observation), reward, terminated, truncated, {}


class CartPole(BuiltIn):
    """A pole on a cart, with the constants of Gymnasium's CartPole-v1. The actions push left and right."""

    def __init__(self) -> None:
        self._world = _native.World(None)


def _states(name: str, states: Iterable[int], count: int) -> list[int]:
    listed = list(states)
    if any(isinstance(own, bool | np.bool_) or own not in range(count) for own in listed):
        raise ValueError(f"{name} must list numbers from 0 to {count - 1}, but it is {listed!r:.80}")
    return list(map(int, listed))


class MDP(BuiltIn):
    """A finite Markov decision process, to be solved exactly or used as an environment.

    Parameters
    ----------
    transitions : array of shape (states, actions, states)
        The probability of each next state. Without chance, the next states themselves, in shape (states, actions).
    rewards : array of shape (states,), (states, actions) or (states, actions, states)
        What a step earns.
    terminal : list of states
        Where any action collects its reward and ends the episode. Their transitions are not read.
    starts : list of states, optional
        Where an episode may begin; by default anywhere.
    """

    def __init__(
        self, transitions: Data, rewards: Data, *, terminal: Iterable[int] = (), starts: Iterable[int] | None = None
    ) -> None:
        odds, gains = np.asarray(transitions, float), np.asarray(rewards, float)
        if odds.ndim < 2 or odds.shape[2:] not in ((), odds.shape[:1]) or odds.size == 0:
            expected = "(states, actions, states) or (states, actions)"
            raise ValueError(f"transitions must have the shape {expected}, but it is {odds.shape}")
        states, actions = odds.shape[:2]
        full = (states, actions, states)
        if gains.shape not in (full[:1], full[:2], full):
            raise ValueError(f"rewards must have the shape {full[:1]}, {full[:2]} or {full}, but it is {gains.shape}")
        gains = np.broadcast_to(gains.reshape(gains.shape + (1,) * (3 - gains.ndim)), full)
        ends = set(_states("terminal", terminal, states))

        def outcomes(state: int, action: int) -> list[tuple[float, int | None, float]]:
            own, gain = odds[state, action], gains[state, action]
            if state in ends:
                return [(1.0, None, gain[state])]
            if odds.ndim == 2:
                (following,) = _states("transitions", [own.item()], states)
                return [(1.0, following, gain[following])]
            return [(own[following], following, gain[following]) for following in np.flatnonzero(own).tolist()]

        first = _states("starts", range(states) if starts is None else starts, states)
        self._begin(_native.Process(states, actions, [outcomes(*own) for own in np.ndindex(states, actions)], first))

    def _begin(self, process: _native.Process) -> None:
        self._process, self._world = process, _native.World(process)
        self.n_states, self.n_actions = process.shape()

    @staticmethod
    def from_env(env: Any) -> MDP:
        """The rules that one of Gymnasium's tabular environments lists in `P`, such as FrozenLake or Taxi."""
        inner = getattr(env, "unwrapped", env)
        if not hasattr(inner, "P"):
            raise TypeError(f"{type(inner).__name__} does not list its rules in P: train an agent in it instead")
        if getattr(inner, "fickle_passenger", False):
            raise ValueError("P does not list a fickle passenger's changes of mind: train an agent in it instead")
        states, actions = len(inner.P), len(inner.P[0])
        outcomes = [
            [(chance, None if ends else int(then), reward) for chance, then, reward, ends in inner.P[state][action]]
            for state, action in np.ndindex(states, actions)
        ]
        starts = np.flatnonzero(getattr(inner, "initial_state_distrib", np.ones(states)))
        mdp = object.__new__(MDP)
        mdp._begin(_native.Process(states, actions, outcomes, starts.tolist()))
        return mdp

    def value_iteration(self, discount: float) -> QTable:
        """The best Q values, by applying the Bellman equation until they stop changing."""
        return QTable(np.reshape(self._process.solve(discount, False), self._process.shape()))

    def policy_iteration(self, discount: float) -> QTable:
        """The same, by evaluating a policy exactly and improving it. The discount must be below 1."""
        return QTable(np.reshape(self._process.solve(discount, True), self._process.shape()))

    def policy_values(self, policy: Iterable[int], discount: float) -> Floats:
        """The expected discounted return from each state, under a policy that has an action for each."""
        return np.array(self._process.policy_values(_states("policy", policy, self.n_actions), discount))


class GridWorld(MDP):
    """A map whose squares are the states, row by row. The actions are left, right, up and down.

    Parameters
    ----------
    map : str
        Lines of squares with spaces between: `.` for floor, `S` for a start, `#` for a wall, and a number for an exit,
        where any action collects that reward and ends the episode.
    step_reward : float
        What each action on open ground earns.
    misstep : float
        The chance of slipping to one side or the other.
    """

    def __init__(self, map: str, *, step_reward: float = 0.0, misstep: float = 0.0) -> None:
        if not isinstance(map, str):
            raise TypeError(f"the map is one text with a line for each row, not {type(map).__name__}")
        self._begin(_native.Process.grid(map, step_reward, misstep))


class Rover(GridWorld):
    """The Mars rover: six squares in a row, with 100 at the left end and 40 at the right.

    The actions are left and right, and with the chance `misstep` it goes the other way.
    """

    def __init__(self, *, misstep: float = 0.0) -> None:
        self._begin(_native.Process.grid(None, 0.0, misstep))
