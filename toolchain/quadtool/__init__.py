"""Train quadrotor flight policies, export them to ONNX and fly them on PX4."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from quadtool_bridge.controller import Controller

__all__ = ["Controller"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `quadtool --help` does not wait for Numba and onnxruntime."""
    if name == "Controller":
        from quadtool_bridge.controller import Controller

        return Controller
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
