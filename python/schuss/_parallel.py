"""Independent pieces of work on threads, which suffice since native work releases the GIL."""

import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from typing import TypeVar

from ._params import to_threads
from ._signals import check_interrupt, worker

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None) -> list[Result]:
    """The results in order. With `n_jobs` of None or 1, or inside a worker, the items are done in turn."""
    threads = to_threads(n_jobs)
    if threads <= 1 or hasattr(worker, "stop"):
        return [work(item) for item in items]
    stop, sklearn = threading.Event(), sys.modules.get("sklearn")
    config = sklearn.get_config() if sklearn else {}

    def task(item: Item) -> Result:
        worker.stop = stop
        check_interrupt()
        # scikit-learn keeps its settings for each thread.
        with sklearn.config_context(**config) if sklearn else nullcontext():
            return work(item)

    with ThreadPoolExecutor(threads, "schuss") as pool:
        try:
            futures = [pool.submit(copy_context().run, task, item) for item in items]
            return [future.result() for future in futures]
        finally:
            stop.set()
