"""What the sender of a flow can really change, and what that does to the flow's features."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts.values import Frozen, Matrix

Column: TypeAlias = NDArray[np.float64]

LOADED = 3
"""How many of the added packets carry a payload. More in a row would count as a bulk transfer."""


class Changes(NamedTuple):
    """What the sender does to each flow, in whole numbers. Times are in microseconds."""

    padding: Column
    """Bytes added to each of its packets that carry data."""
    packets: Column
    """Packets sent ahead of the flow, which the receiver discards."""
    payload: Column
    """Bytes of payload in each of the first `LOADED` of those."""
    gap: Column
    """The wait after each of those."""
    delay: Column
    """How much longer the flow itself takes, with all of its gaps stretched alike."""

    @property
    def loaded(self) -> Column:
        return np.minimum(self.packets, LOADED) * (self.payload > 0)

    @property
    def microseconds(self) -> Column:
        return self.packets * self.gap + self.delay


class Room(NamedTuple):
    """What each flow allows, whatever the budget."""

    most: Changes
    microseconds: Column
    """The most time that can be added before the flow would be cut in two."""
    data_packets: Column
    """How many packets the padding goes on."""
    empty_packet: Column
    """The bytes that an added packet takes without a payload."""

    def bytes(self, changes: Changes) -> Column:
        added = changes.packets * self.empty_packet + changes.loaded * changes.payload
        return added + changes.padding * self.data_packets


class Rules(Frozen):
    """A feature set's rules for realistic evasion. `names` are those of the columns of `x`."""

    @abstractmethod
    def room(self, x: Matrix, names: Sequence[str]) -> Room:
        """Raise `Unsupported` if the features say too little about the flows."""

    @abstractmethod
    def apply(self, x: Matrix, names: Sequence[str], changes: Changes) -> Matrix:
        """The features that the flows would have had, with changes that fit their room."""
