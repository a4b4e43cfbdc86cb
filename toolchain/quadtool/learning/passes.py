"""Which pass a network gets."""

from quadtool.learning import network as networks
from quadtool.learning.device_pass import DevicePass
from quadtool.learning.host_pass import HostPass
from quadtool.learning.network import Network, Pass
from quadtool_bridge.autonomy.lanes import Array


def pass_of(network: Network, inputs: Array, learns: bool = True) -> Pass:
    """Unless it `learns`, it only goes forward."""
    return HostPass(network, inputs, learns) if networks.on_host(network.parameters) else DevicePass(network, inputs)
