"""Train quadrotor flight policies, export them to ONNX and fly them on PX4."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from quadtool_bridge.client import Refused, Vehicle
    from quadtool_bridge.controller import Controller

__all__ = ["Controller", "Refused", "Vehicle"]
_MODULES = {"Controller": "controller", "Refused": "client", "Vehicle": "client"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `quadtool --help` does not wait for Numba and onnxruntime."""
    if name in _MODULES:
        return getattr(import_module(f"quadtool_bridge.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
