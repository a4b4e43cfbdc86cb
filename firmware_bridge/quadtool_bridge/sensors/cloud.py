"""The interface between a sensor and the runtime."""

from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

MAX_POINTS = 50_000  # in a cloud; a source thins a larger one


class View(NamedTuple):
    """In degrees, as in a sensor file."""

    width: float
    height: float
    elevation: float = 0.0


class Cloud(NamedTuple):
    """One sweep of the whole view. Where it has no point, a ray was fired and nothing came back."""

    points: NDArray[Any]  # (3, n) float32, in m, in the sensor's own forward-right-down frame; all finite, none zero
    ages: NDArray[Any]  # (n,) float32; s before `time` at which each was measured
    time: float  # of the sweep's end, on this computer's monotonic clock
    view: View | None = None  # if the source knows it
    fault: str | None = None  # why this sweep must not be trusted


class Source(Protocol):
    def read(self, seconds: float) -> Cloud | None:
        """The newest sweep that has not been read, waiting so long for one."""

    def close(self) -> None: ...
