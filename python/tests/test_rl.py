"""Reinforcement learning: exact answers, Gymnasium's spaces, manners and files."""

import copy
import json
import pickle
from fractions import Fraction

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose, assert_array_equal
from support import in_new_process

import schuss
from schuss import _native, plot
from schuss.base import clone
from schuss.exceptions import NotFittedError
from schuss.rl import DQN, MDP, CartPole, GridWorld, QLearning, Rover, discounted_return

SMALL = {"hidden": (32,), "batch_size": 32, "learning_rate": 0.003, "random_state": 0}
UNIT = spaces.Box(-1, 1, (2,))


class Bandit(gym.Env):
    """Episodes of one step from a random observation. `answer` may spoil what the fifth step returns."""

    def __init__(self, observations=UNIT, actions=None, pay=lambda seen, action: 0.0, answer=None):
        self.observation_space, self.action_space = observations, actions or spaces.Discrete(2)
        self.pay, self.answer, self.calls = pay, answer, 0

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.seen = self.observation_space.sample()
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.calls += 1
        usual = self.seen, self.pay(self.seen, action), True, False, {}
        return self.answer(usual) if self.answer and self.calls == 5 else usual


@pytest.mark.parametrize("misstep", [0, 0.1, 0.4, 1])
@pytest.mark.parametrize("discount", [0.3, 0.5, 0.9])
def test_the_rover_has_the_values_of_the_best_of_all_policies(misstep, discount):
    rewards, odds = np.array([100, 0, 0, 0, 0, 40]), np.zeros((6, 2, 6))
    for state in range(1, 5):
        odds[state, :, [state - 1, state + 1]] = [[1 - misstep, misstep], [misstep, 1 - misstep]]
    each = [np.linalg.solve(np.eye(6) - discount * odds[range(6), policy], rewards) for policy in np.ndindex((2,) * 6)]
    expected = rewards[:, None] + discount * odds @ np.max(each, axis=0)
    for world in (Rover(misstep=misstep), MDP(odds, rewards, terminal=[0, 5])):
        assert_allclose(world.value_iteration(discount).q, expected, rtol=1e-11)
        assert_allclose(world.policy_iteration(discount).q, expected, rtol=1e-11)
        assert_allclose(world.policy_values([1] * 6, discount), each[-1], rtol=1e-11)


def test_a_deterministic_process_may_list_its_next_states():
    table = MDP([[0, 1], [0, 1]], [[1, 0], [0, 4]]).value_iteration(0.5)
    assert_allclose(table.q, [[3, 4], [2, 8]])
    assert table.policy.tolist() == [1, 1]
    assert discounted_return([0, 0, 40], 0.5) == 10


def test_q_learning_finds_the_exact_values_along_the_cliff():
    env = gym.make("CliffWalking-v1")
    exact, agent = MDP.from_env(env).value_iteration(0.99), QLearning(random_state=0).fit(env, 30_000)
    assert exact.values[36] == pytest.approx(discounted_return([-1] * 13, 0.99))
    assert agent.q_values(36).max() == pytest.approx(exact.values[36], rel=0.05)
    assert agent.evaluate(env, 2).tolist() == [-13, -13]


def test_the_built_in_cart_pole_moves_as_gymnasiums():
    ours, theirs, rng = CartPole(), gym.make("CartPole-v1"), np.random.default_rng(0)
    for seed in range(20):
        theirs.reset()
        seen = theirs.unwrapped.state = ours.reset(seed=seed, options=None)[0]
        over = False
        while not over:
            action = int(seen @ [0.1, 0.3, 3, 1] > 0) if seed == 0 else rng.integers(2)
            (seen, *rest), (expected, *expected_rest) = ours.step(action), theirs.step(action)
            assert_allclose(seen, expected, atol=1e-6)
            assert rest == expected_rest
            theirs.unwrapped.state, over = seen, rest[1] or rest[2]
        assert rest[2] == (seed == 0)


def test_the_defaults_balance_gymnasiums_pole():
    agent = DQN(random_state=0).fit(gym.make("CartPole-v1"), 20_000)
    assert agent.evaluate(gym.make("CartPole-v1"), 5).mean() > 150
    steps, returns, is_trial = agent.episodes_
    assert_array_equal(steps, np.cumsum(returns))
    assert 0 < agent.kept_.trials <= is_trial.sum()


@pytest.mark.parametrize(
    ("observations", "sign"),
    [
        (spaces.Box(-1, 1, (2, 2)), lambda seen: seen[1, 0] > 0),
        (spaces.Box(-1, 1, ()), lambda seen: seen > 0),
        (spaces.Box(0, 255, (1,), np.uint8), lambda seen: seen[0] > 127),
        (spaces.Discrete(5, start=-2), lambda seen: seen % 2),
        (spaces.MultiDiscrete([2, 3], start=[7, 1]), lambda seen: seen[1] == 2),
        (spaces.MultiBinary(3), lambda seen: seen[2]),
        (spaces.Dict(a=UNIT, b=spaces.Tuple([UNIT, spaces.Discrete(2)])), lambda seen: seen["b"][1]),
    ],
)
def test_it_learns_from_each_kind_of_observation_and_its_file_knows_the_kind(observations, sign, tmp_path):
    env = Bandit(observations, pay=lambda seen, action: action == sign(seen))
    DQN(**SMALL).fit(env, 1500).save(tmp_path / "agent.schuss")
    assert schuss.load(tmp_path / "agent.schuss").evaluate(env, 50).mean() > 0.9


@pytest.mark.parametrize(
    ("actions", "best"),
    [
        (spaces.Discrete(3, start=-1), -1),
        (spaces.Box(0, 8, (1,)), [3]),
        (spaces.Box(-0.1, 0.1, (), np.float64), 0.1),
        (spaces.Box(0, 4, (2, 1)), [[1], [4]]),
        (spaces.Box(3, 5, (2,), np.int32), [5, 3]),
        (spaces.MultiDiscrete([2, 3]), [0, 2]),
        (spaces.MultiBinary(2), [1, 0]),
    ],
)
def test_it_finds_the_best_of_each_kind_of_action(actions, best, tmp_path):
    env = Bandit(spaces.Discrete(1), actions, pay=lambda seen, action: np.array_equal(action, best))
    for learner in (DQN(**SMALL, epsilon_share=0.8), QLearning(random_state=0)):
        learner.fit(env, 1000).save(tmp_path / "agent.schuss")
        agent = schuss.load(tmp_path / "agent.schuss")
        assert actions.contains(agent.predict(0))
        assert np.array_equal(agent.predict(0), best)
        assert np.array_equal(agent.actions_[agent.q_values(0).argmax()], best)


@pytest.mark.parametrize(("ends", "worth"), [((True, False), 1), ((False, True), 2), ((True, True), 1)])
def test_truncation_is_no_true_end(ends, worth):
    env = Bandit(spaces.Discrete(1))
    env.step = lambda action: (0, 1, *ends, {})
    assert_allclose(QLearning(discount=0.5, random_state=0).fit(env, 2000).q_values(0), worth, rtol=0.01)


@pytest.mark.parametrize(
    ("env", "kind", "cause"),
    [
        (Bandit(spaces.Text(5)), TypeError, r"observation space Text\(.* is not supported"),
        (Bandit(spaces.Tuple([UNIT, spaces.Sequence(UNIT)])), TypeError, "observation space Sequence"),
        (Bandit(actions=spaces.Dict(a=UNIT)), TypeError, "action space Dict"),
        (Bandit(actions=spaces.Box(0, np.inf, (1,))), ValueError, r"action space Box\(0.0, inf.* no bounds"),
        (Bandit(actions=spaces.MultiBinary(80)), ValueError, "actions, but an agent chooses among 1 to 65,536"),
        (Bandit(spaces.Box(0, 1, (210, 160, 3))), ValueError, "replay buffer would take .* GiB"),
        ("CartPole-v1", TypeError, r"gymnasium.make\('CartPole-v1'\)"),
        (gym.make_vec("CartPole-v1", 2), TypeError, "vector environment"),
        (Bandit(answer=lambda own: (np.zeros((1, 2)), *own[1:])), ValueError, r"shape \(1, 2\), but .* \(2,\)"),
        (Bandit(answer=lambda own: ([0, np.nan], *own[1:])), ValueError, "number 1 of the observation is NaN"),
        (Bandit(answer=lambda own: (None, *own[1:])), ValueError, "must be numbers .* None"),
        (Bandit(answer=lambda own: (own[0], np.inf, *own[2:])), ValueError, "episode 5: the reward is inf"),
        (Bandit(answer=lambda own: (own[0], [1, 2], *own[2:])), ValueError, r"reward .* one number.* \[1, 2\]"),
        (Bandit(answer=lambda own: own[:4]), TypeError, "terminated, truncated"),
        (Bandit(spaces.Discrete(3), answer=lambda own: (3, *own[1:])), ValueError, "holds 3, but its space is 0 to 2"),
    ],
)
def test_a_wrong_environment_is_named(env, kind, cause):
    with pytest.raises(kind, match=cause):
        DQN().fit(env, 100_000)


@pytest.mark.parametrize("raised", [ValueError("mine"), StopIteration(), KeyboardInterrupt(), SystemExit(3)])
@pytest.mark.parametrize("place", ["step", "reset", "callback"])
def test_an_exception_arrives_unchanged_and_the_agent_stays_as_it_was(raised, place):
    def fail(*given, **named):
        raise raised

    agent, env = DQN(**SMALL).fit(Rover(), 100), Bandit()
    before = agent.table().q
    setattr(env, place, fail)
    with pytest.raises(BaseException) as caught:
        agent.fit(env, 100, callback=getattr(env, "callback", None))
    assert caught.value is raised
    assert caught.traceback[-1].name == "fail"
    assert_array_equal(agent.table().q, before)


def test_ctrl_c_stops_training_in_a_built_in_world():
    outcome = in_new_process("""
import signal, threading
from schuss.rl import DQN, CartPole
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
try:
    DQN().fit(CartPole(), 10**9)
except KeyboardInterrupt:
    print("stopped")
""")
    assert outcome == "stopped"


def test_an_environment_that_never_ends_is_cut_with_a_warning():
    env = Bandit(spaces.Discrete(1))
    env.step = lambda action: (0, 1.0, False, False, {})
    with pytest.warns(UserWarning, match="cut after 1,000 steps"):
        assert QLearning().fit(env, 2000).episodes_.returns.tolist() == [1000, 1000]
    with pytest.warns(UserWarning, match="1 of 1 episodes had not ended"):
        assert QLearning().fit(env, 10).evaluate(env, 1).tolist() == [10_000]
    agent = QLearning(time_limit=700).fit(env, 2000)
    assert agent.episodes_.returns.tolist() == agent.evaluate(env, 2).tolist() == [700, 700]


def test_a_time_limit_counts_although_the_environment_has_no_spec():
    env = Bandit(spaces.Discrete(1))
    env.step = lambda action: (0, 1.0, False, False, {})
    limited = gym.wrappers.RecordEpisodeStatistics(gym.wrappers.TimeLimit(env, 1500))
    assert QLearning().fit(limited, 3000).episodes_.steps.tolist() == [1500, 3000]


def test_a_reward_is_anything_that_has_a_float():
    env = Bandit(spaces.Discrete(1), pay=lambda seen, action: Fraction(1, 4))
    assert QLearning().fit(env, 2).episodes_.returns.tolist() == [0.25, 0.25]


def test_an_equal_dict_in_another_order_is_seen_alike():
    parts = [("a", spaces.Discrete(2)), ("b", spaces.Discrete(2))]
    one, other = (
        Bandit(spaces.Tuple([spaces.Dict(own)]), pay=lambda seen, action: action == seen[0]["a"])
        for own in (parts, parts[::-1])
    )
    assert one.observation_space == other.observation_space
    assert QLearning(random_state=0).fit(one, 500).evaluate(other, 30).all()


def test_wrong_calls_are_refused():
    agent = DQN(**SMALL).fit(CartPole(), 50)
    calls = [
        (lambda: DQN(discount=2).fit(Rover()), "discount must be"),
        (lambda: DQN(hidden={1}).fit(Rover()), "hidden"),
        (lambda: DQN(random_state=-1).fit(Rover()), "random_state"),
        (lambda: DQN(levels=3).fit(Rover()), "levels is for continuous actions"),
        (lambda: DQN().fit(Rover(), 0), "steps must be"),
        (lambda: QLearning().fit(CartPole()), "discrete observations"),
        (lambda: agent.predict([0, 0]), r"shape \(2,\)"),
        (lambda: agent.predict([0, 0, 0, np.inf]), "number 3 of the observation is inf"),
        (lambda: agent.evaluate(Rover()), "other observations"),
        (lambda: Rover().step(2), "no action 2"),
        (lambda: CartPole().reset(options={"low": 0}), "no options"),
        (lambda: MDP.from_env(gym.make("Taxi-v4", fickle_passenger=True)), "fickle"),
        (lambda: MDP(np.ones((2, 1, 2)), [0, 0]), "sum to 2"),
        (lambda: MDP([[0.5], [0]], [0, 0]), "transitions must list"),
        (lambda: MDP([[0], [0]], [0, 0, 0]), "rewards must have the shape"),
        (lambda: MDP([[0], [0]], [0, 0], terminal=[True, False]), "terminal must list"),
        (lambda: plot.policy(GridWorld(". 1"), Rover().value_iteration(0.5)), "in the table, but"),
        (lambda: plot.q_table(Rover().value_iteration(0.5), 4), "whole rows"),
    ]
    for call, cause in calls:
        with pytest.raises(ValueError, match=cause):
            call()
    with pytest.raises(NotFittedError):
        DQN().predict(0)


def test_every_parameter_changes_what_is_learnt():
    def learnt(kind, env, **changed):
        agent = kind(**({"random_state": 0} | changed)).fit(env, 400)
        return agent.q_values(env.reset(seed=0)[0]).tolist()

    shared = {"discount": 0.5, "learning_rate": 0.01, "time_limit": 2, "random_state": 1}
    shared |= {"epsilon_start": 0.3, "epsilon_end": 0.7, "epsilon_share": 0.9}
    deep = {"hidden": [8], "action_input": True, "dueling": False, "double": False, "lookahead": 1, "batches": 2}
    deep |= {"final_rate_share": 1, "batch_size": 8, "buffer_size": 20, "warm_up": 5, "learn_every": 7}
    deep |= {"soft_update": 1, "target_every": 9, "persistence": 1, "trial_share": 0}
    for kind, env, own in [(DQN, CartPole(), deep), (QLearning, GridWorld("S . 1", misstep=0.5), {"decay": 0})]:
        declared = json.loads(_native.agent_settings(kind._learner_name))
        assert {*kind().get_params()} == {*shared, *own, "levels", "verbose"} == {*declared, "verbose", "random_state"}
        usual = learnt(kind, env)
        assert [name for name, value in (shared | own).items() if learnt(kind, env, **{name: value}) == usual] == []
    assert DQN(levels=3).fit(Bandit(actions=spaces.Box(0, 2, ())), 10).actions_.tolist() == [0, 1, 2]


def test_the_same_seed_gives_the_same_file_and_copies_act_alike(tmp_path):
    first = DQN(**SMALL).fit(gym.make("Pendulum-v1"), 1000)
    first.save(tmp_path / "first.schuss")
    clone(first).fit(gym.make("Pendulum-v1"), 1000).save(tmp_path / "second.schuss")
    assert (tmp_path / "first.schuss").read_bytes() == (tmp_path / "second.schuss").read_bytes()
    for other in (schuss.load(tmp_path / "first.schuss"), pickle.loads(pickle.dumps(first)), copy.deepcopy(first)):
        assert (type(other), repr(other), other.kept_) == (DQN, repr(first), first.kept_)
        assert_array_equal(other.q_values([1, 0, 0.5]), first.q_values([1, 0, 0.5]))


@pytest.mark.parametrize("spoil", [{"shape": (3,)}, {"dtype": "O"}, {"starts": [0], "counts": [2]}, {"parts": 5}])
def test_a_file_whose_spaces_do_not_fit_is_refused(spoil, tmp_path):
    seen, done = CartPole()._layout
    layout = json.dumps([seen._replace(**spoil), done])
    agent = _native.Agent.fit("dqn", [], CartPole()._world, layout, 10, 0, lambda *told: None)
    (tmp_path / "agent.schuss").write_bytes(agent.to_bytes())
    with pytest.raises(ValueError, match=r"agent\.schuss: the model is inconsistent"):
        schuss.load(tmp_path / "agent.schuss")


def test_progress_and_plots(capsys):
    told, world = [], GridWorld("S # 5\n. . -5", step_reward=-1)
    agent = DQN(**SMALL, verbose=True).fit(world, 1000, callback=told.append)
    assert [own.step for own in told] == list(range(50, 1001, 50))
    assert (told[-1].episodes, told[-1].best_return) == (len(agent.episodes_.steps), agent.kept_.mean_return)
    assert capsys.readouterr().out.splitlines()[-1].startswith("[DQN] step 1,000 of 1,000")
    assert "policy kept" in plot.returns(agent).to_svg()
    picture = plot.policy(GridWorld(". . 8"), GridWorld(". . 8").value_iteration(0.5)).to_svg()
    assert (picture.count("→"), picture.count("•"), ">4.00<" in picture) == (2, 1, True)
    assert "&lt;b" in plot.q_table(Rover().value_iteration(0.5), 3, ["<b>", "r"]).to_svg()
