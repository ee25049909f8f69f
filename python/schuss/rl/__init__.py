"""Reinforcement learning: exact solutions where the rules are known, and agents that learn by trying.

An environment is one of Gymnasium's, anything with the same interface, or one of the built-in ones here.
"""

from ._agents import DQN, Episodes, Kept, Progress, QLearning
from ._worlds import MDP, CartPole, GridWorld, QTable, Rover, discounted_return

__all__ = [
    "DQN",
    "MDP",
    "CartPole",
    "Episodes",
    "GridWorld",
    "Kept",
    "Progress",
    "QLearning",
    "QTable",
    "Rover",
    "discounted_return",
]
