"""The indexes that this process has open, the least recently used making room for the others."""

import threading
from collections import OrderedDict
from functools import lru_cache
from uuid import UUID

from sluice.ingestion.conf import conf
from sluice.metadata.search.local.files import MAPPED_FROM
from sluice.metadata.search.local.store import State, version

# Each mapped file holds a descriptor, of which a process may have as few as 256.
MAX_MAPPED = 128
BYTES_A_ROW = 40  # what a stack works out and keeps


class Memory:
    def __init__(self, room: int) -> None:
        self._room = room
        self._used = 0
        self._states: OrderedDict[UUID, tuple[State, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, uuid: UUID) -> State:
        with self._lock:
            if uuid not in self._states:
                return State()
            self._states.move_to_end(uuid)
            return self._states[uuid][0]

    def put(self, uuid: UUID, state: State) -> None:
        weight = 4096 + BYTES_A_ROW * len(state.stack)
        for at, segment in enumerate(state.stack.segments):
            size = sum(array.nbytes for array in segment.arrays())
            weight += self._room // MAX_MAPPED if at < state.saved and size >= MAPPED_FROM else size
        with self._lock:
            self._forget(uuid)
            while self._states and self._used + weight > self._room:
                self._forget(next(iter(self._states)))
            self._states[uuid] = state, weight
            self._used += weight

    def _forget(self, uuid: UUID) -> None:
        if uuid in self._states:
            self._used -= self._states.pop(uuid)[1]


def get_memory() -> Memory:
    return _memory(version(), conf().INDEX_MEMORY_BYTES)


@lru_cache(maxsize=1)
def _memory(version: str, room: int) -> Memory:
    return Memory(room)
