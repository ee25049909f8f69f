"""An ensemble as the list of its members."""

from collections.abc import Iterator
from typing import Any


class MemberList:
    """Counts, indexes and goes through `estimators_`."""

    def __len__(self: Any) -> int:
        return len(self.estimators_)

    def __getitem__(self: Any, index: int | slice) -> Any:
        return self.estimators_[index]

    def __iter__(self: Any) -> Iterator[Any]:
        return iter(list(self.estimators_))

    def __bool__(self) -> bool:
        # Python would ask `__len__`, which fails before a fit.
        return True
