"""The fits of cross-validation and of a search as tasks."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import dask

from .._input import Data
from ..model_selection._folds import Split
from ..model_selection._trials import Outcome, Trials, elsewhere
from ._client import DESERTED_SECONDS, current_client, results
from ._partitions import persisted

# How often the rows are sent again after they were lost with their worker.
_MOST_SENDINGS = 4


def computed(*data: Data) -> list[Data]:
    """The same data in memory."""
    return [own.compute() if dask.is_dask_collection(own) else own for own in persisted(current_client(), *data)]


@contextmanager
def trials_on_workers() -> Iterator[None]:
    """Meanwhile, each fit of a copy is a task."""
    token = elsewhere.set(_run)
    try:
        yield
    finally:
        elsewhere.reset(token)


class _Recorder:
    """One `catch_warnings` for all tasks of a process. Several that overlap would leave it without warnings."""

    def __init__(self) -> None:
        self.lock, self.tasks, self.stack = threading.Lock(), 0, ExitStack()
        self.caught: list[warnings.WarningMessage] = []

    @contextmanager
    def recording(self) -> Iterator[list[Warning | str]]:
        """A list that gets, at the end, the warnings that no other task has taken."""
        with self.lock:
            if not self.tasks:
                self.caught = self.stack.enter_context(warnings.catch_warnings(record=True))
                warnings.simplefilter("always")
            self.tasks += 1
        messages: list[Warning | str] = []
        try:
            yield messages
        finally:
            with self.lock:
                while self.caught:
                    messages.append(self.caught.pop(0).message)
                self.tasks -= 1
                if not self.tasks:
                    self.stack.close()


_RECORDER = _Recorder()


class _Work:
    """All that the tasks need, which goes to each worker once."""

    def __init__(self, trials: Trials, estimator: Any, tasks: list[tuple[Mapping[str, Any], Split]]) -> None:
        self.trials, self.estimator, self.tasks = trials, estimator, tasks

    def attempt(self, number: int) -> tuple[Outcome, list[Warning | str]]:
        """One task's outcome and warnings."""
        with _RECORDER.recording() as messages:
            outcome = self.trials.attempt(self.estimator, *self.tasks[number])
        return outcome, messages


def _run(trials: Trials, estimator: Any, tasks: list[tuple[Mapping[str, Any], Split]]) -> list[Outcome]:
    client, work = current_client(), _Work(trials, estimator, tasks)
    for _ in range(_MOST_SENDINGS):
        # Dask cannot make again what was scattered, so it cancels the tasks that have lost that.
        with suppress(CancelledError):
            [sent] = client.scatter([work], hash=False, broadcast=True, timeout=DESERTED_SECONDS)
            done = results(client, _Work.attempt, [sent] * len(tasks), range(len(tasks)))
            for message in {str(own): own for _, messages in done for own in messages}.values():
                warnings.warn(message, stacklevel=2)
            return [outcome for outcome, _ in done]
    raise RuntimeError("workers keep being lost with the rows; their logs may show a lack of memory")
