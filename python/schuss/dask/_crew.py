"""Carrying a learner's questions to the partitions, and the sums back.

A task takes Dask some 15 ms, and boosting asks a thousand questions. So each worker that holds partitions
gets an actor, which answers in a few. An actor keeps nothing that cannot be made again: when a worker is
lost, Dask computes its partitions anew, and all actors are replaced.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import distributed

from .._input import Data, Matrix, Rows
from .._native import Site, merge_answers
from ._client import POLL_SECONDS, settle

# The client, and each worker, hears from at most so many others.
FAN = 8
# A lost worker adds 1 to a count from which each answer takes a tenth, and at this count the fit gives up.
_MOST_LOSSES = 8

# What makes a partition's rows, but for their matrix, of its number of rows, its target and its weights.
Labeller = Callable[[int, Data, Data], Rows]


class Partition(NamedTuple):
    """Its number, its place among all rows, and the futures of its matrix, target and weights."""

    number: int
    first: int
    height: int
    x: Any
    y: Any
    weights: Any


class Keeper:
    """The actor that answers for one worker's partitions, and for some other workers."""

    def __init__(self, label: Labeller, held: list[tuple[int, int, int, Any]], others: list[Any], *answers: Data):
        self.worker, self.site, self.others = distributed.get_worker(), Site(), others
        each = zip(held, answers[::2], answers[1::2], strict=True)
        self.held = [(number, first, key, label(height, y, w)) for (number, first, height, key), y, w in each]

    def _partitions(self) -> Iterator[tuple[int, int, Rows]]:
        # Fetching each matrix anew leaves the worker free to spill it to disk meanwhile.
        for number, first, key, rows in self.held:
            x: Matrix = self.worker.data[key]
            yield number, first, rows._replace(x=x)

    async def ask(self, question: bytes) -> bytes:
        """The merged answers of this worker and of its others."""
        arguments = question, self._partitions, self.worker.state.nthreads
        own = asyncio.get_running_loop().run_in_executor(self.worker.executors["actor"], self.site.answer, *arguments)
        return _merged(question, await asyncio.gather(own, *(other.ask(question) for other in self.others)))


def _merged(question: bytes, answers: list[bytes]) -> bytes:
    return merge_answers(question, answers) if answers[1:] else answers[0]


class Crew:
    """The keepers of all partitions."""

    def __init__(self, client: Any, partitions: list[Partition], label: Labeller) -> None:
        self.client, self.partitions, self.label = client, partitions, label
        self.hired: list[Any] = []
        self.heads: list[Any] = []
        self.losses = 0.0

    def ask(self, question: bytes) -> bytes:
        """The answer of all partitions, however many workers are lost meanwhile."""
        while True:
            try:
                self.heads = self.heads or self._hire()
                answer: bytes = self.client.sync(self._ask, question)
            except (OSError, KeyError, RuntimeError) as error:
                # A key is missing if Dask has moved a partition.
                if isinstance(error, RuntimeError) and self._is_whole():
                    raise
                self.dismiss()
                self.losses += 1
                if self.losses >= _MOST_LOSSES:
                    cause = "workers keep being lost or cannot be reached; their logs may show a lack of memory"
                    raise RuntimeError(cause) from error
            else:
                self.losses = max(0.0, self.losses - 0.1)
                return answer

    def dismiss(self) -> None:
        """Free the workers of what they remember."""
        hired, self.hired, self.heads = self.hired, [], []
        if hired and self.client.status == "running":
            self.client.cancel(hired, force=True)

    def _is_whole(self) -> bool:
        return all(future.status == "finished" for future in self.hired)

    async def _ask(self, question: bytes) -> bytes:
        hired, answers = self.hired, asyncio.gather(*(head.ask(question) for head in self.heads))
        # A call to a dead worker fails only after a long time, but the scheduler knows at once.
        while not (await asyncio.wait([answers], timeout=POLL_SECONDS))[0]:
            if hired is not self.hired or not self._is_whole():
                answers.add_done_callback(lambda late: late.cancelled() or late.exception())
                answers.cancel()
                raise ConnectionError("a worker was lost")
        return _merged(question, answers.result())

    def _shares(self) -> dict[str, list[Partition]]:
        """Each worker's partitions, once all are in memory."""
        matrices, shares = [partition.x for partition in self.partitions], defaultdict[str, list[Partition]](list)
        settle(self.client, matrices)
        holders = self.client.who_has(matrices)
        for partition in self.partitions:
            if not holders.get(partition.x.key):
                raise ConnectionError("a partition was lost")
            shares[min(holders[partition.x.key], key=lambda worker: len(shares.get(worker, ())))].append(partition)
        return shares

    def _hire(self) -> list[Any]:
        """Make a tree of actors, from its leaves up, and return those at its top."""
        shares = self._shares()
        keepers: dict[int, Any] = {}
        for place, (worker, share) in reversed(list(enumerate(shares.items()))):
            others = [keepers[other] for other in range(FAN * (place + 1), min(FAN * (place + 2), len(shares)))]
            # Among a task's arguments, Dask would replace a key by its value.
            make = partial(Keeper, self.label, [(own.number, own.first, own.height, own.x.key) for own in share])
            answers = [future for own in share for future in (own.y, own.weights)]
            keepers[place] = self.client.submit(make, others, *answers, actor=True, workers=[worker], pure=False)
        self.hired = list(keepers.values())
        if not settle(self.client, self.hired, lambda workers: workers >= set(shares)):
            raise ConnectionError("a worker was lost")
        return [keepers[place].result() for place in range(min(FAN, len(shares)))]
