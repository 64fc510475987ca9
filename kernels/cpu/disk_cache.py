"""Numba's disk cache with a checksum on each file. Unchecked, damaged machine code would crash, or compute wrongly."""

import contextlib
import hashlib
import pickle
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

CHECKSUM_BYTES = hashlib.sha256().digest_size


class _CheckedFiles(IndexDataCacheFile):
    """A file that is damaged, or is from another Numba or another source, reads as absent and so is written anew."""

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(repr((self._version, self._source_stamp)).encode() + content).digest()

    def _read(self, path: str) -> Any:
        try:
            stored = Path(path).read_bytes()
        except OSError:
            return None
        content = stored[CHECKSUM_BYTES:]
        return pickle.loads(content) if stored[:CHECKSUM_BYTES] == self._checksum(content) else None

    def _write(self, path: str, value: Any) -> None:
        content = self._dump(value)
        with self._open_for_write(path) as file:
            file.write(self._checksum(content) + content)

    def _load_index(self) -> dict[Any, str]:
        return self._read(self._index_path) or {}

    def _save_index(self, overloads: dict[Any, str]) -> None:
        self._write(self._index_path, overloads)

    def _load_data(self, name: str) -> Any:
        return self._read(self._data_path(name))

    def _save_data(self, name: str, data: Any) -> None:
        self._write(self._data_path(name), data)


class CheckedCache(FunctionCache):
    """The cache of one function. Making it raises RuntimeError if no folder can be written."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only the next process some time
            super().save_overload(signature, result)
