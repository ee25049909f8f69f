"""Agents' files on the command line, and from an earlier release."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import run

import schuss
from schuss.rl import DQN, CartPole, Rover

RELEASED = Path(__file__).with_name("saved_models") / "agents"


def test_the_command_describes_and_applies_an_agent_but_does_not_export_it(tmp_path):
    agent = DQN(hidden=[16], random_state=3).fit(CartPole(), 2000)
    agent.save(path := tmp_path / "pole.schuss")
    text, about = run("inspect", path).stdout, json.loads(run("inspect", path, "--json").stdout)
    assert "an agent, trained for 2,000 steps" in text
    assert "Observes: 4 numbers\nActions: 2, discrete" in text
    assert (about["kind"], about["seed"], about["settings"]["hidden"]) == ("agent", 3, [16])
    assert (about["episodes"], about["kept"]) == (len(agent.episodes_.steps), agent.kept_._asdict())

    rows = pd.DataFrame(np.random.default_rng(0).normal(0, 0.2, (40, 4)), columns=list("abcd"))
    found = pd.read_csv(io.StringIO(run("predict", path, "-", input=rows.to_csv(index=False)).stdout))["prediction"]
    assert found.tolist() == [agent.predict(row) for row in rows.to_numpy()]
    assert set(found) == {0, 1}
    assert '"agent"' in run("export", path, "--out", tmp_path / "pole.onnx", status=1).stderr


@pytest.mark.parametrize("name", ["format1_dqn", "format1_q_learning"])
def test_a_released_agent_still_knows_the_rovers_values(name):
    found = schuss.load(RELEASED / f"{name}.schuss").table().q
    np.testing.assert_allclose(found, Rover().value_iteration(0.5).q, atol=0.3)
