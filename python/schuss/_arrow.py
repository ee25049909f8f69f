"""Arrow tables, seen as the data frames that the rest of the package knows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class ArrowFrame:
    """The named, typed columns of anything that exports an Arrow table. A column is an array."""

    def __init__(self, source: Any) -> None:
        import pyarrow  # type: ignore[import-untyped]

        table = pyarrow.table(source)
        # What pandas stores its index in is no column.
        indices = (table.schema.pandas_metadata or {}).get("index_columns", ())
        self._table = table.drop_columns([name for name in table.column_names if name in indices])
        self.columns: list[str] = self._table.column_names
        self.shape: tuple[int, int] = self._table.shape
        types = self._table.schema.types
        self.dtypes = ["category" if pyarrow.types.is_dictionary(kind) else str(kind) for kind in types]

    def __getitem__(self, key: str | tuple[slice, int]) -> NDArray[Any]:
        column = self._table.column(key if isinstance(key, str) else key[1])
        return np.asarray(column.cast(getattr(column.type, "value_type", column.type)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        columns = [self[:, place] for place in range(self.shape[1])]
        # Beside other types, NumPy would turn a date into a number or a number into text.
        alike = all(column.dtype.kind in "biuf" for column in columns) or len({c.dtype for c in columns}) == 1
        return np.array(columns if alike else [column.astype(object) for column in columns], dtype).T


def as_frame(X: Any) -> Any:
    """An Arrow table or record batch as a frame, and anything else as it is."""
    is_arrow = hasattr(X, "__arrow_c_stream__") and not hasattr(X, "dtypes") and len(getattr(X, "shape", ())) == 2
    return ArrowFrame(X) if is_arrow else X
