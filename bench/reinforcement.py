"""Deep Q-learning's steps per second, beside Stable-Baselines3's on the same Gymnasium environment and settings.

    python reinforcement.py --python EXE                  every case
    python reinforcement.py --python EXE --steps 5000 wide-cartpole

EXE is a Python with stable-baselines3, gymnasium[box2d] and a CPU build of PyTorch; by default, this one.
Each library runs in a process of its own on one thread, and only training is timed. schuss is set to the plain
algorithm, which is all that the peer has. Exits with 1 if a ratio is below 5.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from typing import NamedTuple

import gymnasium

LEAST_RATIO = 5
WARM_UP = 100


class Case(NamedTuple):
    environment: str
    hidden: list[int]
    learning_rate: float
    batch_size: int
    learn_every: int
    batches: int
    soft_update: float
    target_steps: int


CASES = {
    "sb3-cartpole": Case("CartPole-v1", [64, 64], 1e-4, 32, 4, 1, 1.0, 10_000),
    "sb3-lander": Case("LunarLander-v3", [64, 64], 1e-4, 32, 4, 1, 1.0, 10_000),
    "schuss-cartpole": Case("CartPole-v1", [128, 128], 1e-3, 64, 2, 1, 0.03, 2),
    "schuss-lander": Case("LunarLander-v3", [128, 128], 1e-3, 64, 2, 1, 0.03, 2),
    "wide-cartpole": Case("CartPole-v1", [256, 256], 2.3e-3, 64, 256, 128, 1.0, 256),
    "wide-lander": Case("LunarLander-v3", [256, 256], 6.3e-4, 128, 4, 4, 1.0, 250),
}


def schuss_seconds(case: Case, steps: int) -> float:
    from schuss.rl import DQN

    agent = DQN(
        hidden=case.hidden,
        learning_rate=case.learning_rate,
        batch_size=case.batch_size,
        learn_every=case.learn_every,
        batches=case.batches,
        soft_update=case.soft_update,
        target_every=case.target_steps * case.batches // case.learn_every,
        warm_up=WARM_UP,
        buffer_size=steps,
        epsilon_share=0.1,
        epsilon_end=0.05,
        double=False,
        dueling=False,
        lookahead=1,
        persistence=1,
        final_rate_share=1,
        trial_share=0,
        random_state=0,
    )
    env, start = gymnasium.make(case.environment), time.perf_counter()
    agent.fit(env, steps)
    return time.perf_counter() - start


def peer_seconds(case: Case, steps: int) -> float:
    import stable_baselines3
    import torch

    torch.set_num_threads(1)
    agent = stable_baselines3.DQN(
        "MlpPolicy",
        gymnasium.make(case.environment),
        policy_kwargs={"net_arch": case.hidden},
        learning_rate=case.learning_rate,
        batch_size=case.batch_size,
        train_freq=case.learn_every,
        gradient_steps=case.batches,
        tau=case.soft_update,
        target_update_interval=case.target_steps,
        learning_starts=WARM_UP,
        buffer_size=steps,
        exploration_fraction=0.1,
        exploration_final_eps=0.05,
        device="cpu",
        seed=0,
    )
    start = time.perf_counter()
    agent.learn(steps)
    return time.perf_counter() - start


def speed(python: str, library: str, case: str, steps: int) -> float:
    command = [python, __file__, case, "--steps", str(steps), "--only", library]
    return steps / float(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()[-1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of: {', '.join(CASES)}")
    parser.add_argument("--python", default=sys.executable, metavar="EXE")
    parser.add_argument("--steps", type=int, default=10_240)
    parser.add_argument("--only", choices=["schuss", "peer"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [case for case in options.cases if case not in CASES]:
        parser.error(f"no case {unknown[0]}; choose from {', '.join(CASES)}")
    if options.only:
        print((schuss_seconds if options.only == "schuss" else peer_seconds)(CASES[options.cases[0]], options.steps))
        return 0

    print(f"{'steps per second':<18}{'schuss':>10}{'SB3':>10}{'ratio':>8}")
    ratios = []
    for case in options.cases or CASES:
        ours = speed(sys.executable, "schuss", case, options.steps)
        theirs = speed(options.python, "peer", case, options.steps)
        ratios.append(ours / theirs)
        print(f"{case:<18}{ours:>10,.0f}{theirs:>10,.0f}{ratios[-1]:>8.1f}", flush=True)
    return int(min(ratios) < LEAST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
