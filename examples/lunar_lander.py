"""Teach a lunar lander to land with deep Q-learning. It needs gymnasium[box2d].

It writes lunar_lander.schuss and lunar_lander.png into the current folder. With --watch, it then shows three landings.
"""

import sys

import gymnasium

from schuss import plot
from schuss.rl import DQN

agent = DQN(random_state=0, verbose=True).fit(gymnasium.make("LunarLander-v3"), steps=300_000)
agent.save("lunar_lander.schuss")
plot.returns(agent).titled("Lunar lander").save("lunar_lander.png")

returns = agent.evaluate(gymnasium.make("LunarLander-v3"), episodes=100)
print(f"Mean return of 100 new flights: {returns.mean():.0f}; 200 counts as solved.")

if "--watch" in sys.argv[1:]:
    agent.evaluate(gymnasium.make("LunarLander-v3", render_mode="human"), episodes=3)
