"""How the battery's voltage fell, with load and with use."""

import numpy as np

from quadtool.identification.flight import Flight
from quadtool_sim.airframe import Battery

MIN_USE = 0.02  # share of the charge
MAX_LOSS = 0.3  # what an airframe file allows


def battery_of(flight: Flight) -> Battery | None:
    """That of a vehicle whose rotor speed follows the voltage. None if the log shows no discharge."""
    load, discharged = flight.sampled("setpoint")[:, 3] ** 3, flight.sampled("discharged")
    work = np.cumsum(load.mean() * np.diff(flight.times, prepend=flight.times[0]))  # s at full load
    if discharged[-1] - discharged[0] < MIN_USE or flight.voltage.min() <= 0 or not work[-1]:
        return None
    full, *losses = np.linalg.lstsq(np.column_stack([np.ones_like(load), -load, -discharged]), flight.voltage)[0]
    sag, fade = np.clip(np.divide(losses, full), 0, MAX_LOSS).tolist()
    return Battery(sag=sag, fade=fade, endurance=float(work[-1] / (discharged[-1] - discharged[0])))
