"""The client, and waiting for its futures without waiting for ever."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import distributed

# How often a wait looks for lost workers, and how long it bears a cluster without any.
POLL_SECONDS = 0.25
DESERTED_SECONDS = 120.0

# Dask holds its current client weakly.
_started: list[Any] = []


def current_client() -> Any:
    """The current client, or a new one with a worker in this process, which a script needs no guard for."""
    try:
        return distributed.get_client()
    except ValueError:
        loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
        _started[:] = [distributed.Client(processes=False, scheduler_kwargs={"dashboard": False}, **loopback)]
        return _started[0]


def settle(client: Any, futures: Sequence[Any], needs: Callable[[set[str]], bool] = lambda workers: True) -> bool:
    """Wait for the futures, and raise the first failure. False means that the workers lack what it `needs`."""
    manned = time.monotonic()
    while True:
        try:
            distributed.wait(futures, POLL_SECONDS)
            break
        except distributed.TimeoutError:
            workers = set(client.nthreads())
        if any(future.status in ("error", "cancelled") for future in futures):
            break
        if not needs(workers):
            return False
        manned = time.monotonic() if workers else manned
        if time.monotonic() - manned > DESERTED_SECONDS:
            raise RuntimeError(f"the cluster has had no worker for {DESERTED_SECONDS:.0f} seconds: start `dask worker`")
    for future in futures:
        if future.status in ("error", "cancelled"):
            future.result()
    return True


def results(client: Any, work: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
    """What `work` gives on the workers for each row of arguments."""
    futures = client.map(work, *columns, pure=False)
    settle(client, futures)
    return list(client.gather(futures))
