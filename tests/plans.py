"""Mission files, written from metres."""

import json
import math

PLANNED_HOME = 47.397742, 8.545594, 488.0
TAKEOFF, WAYPOINT, LAND, LOITER, RETURN, SPEED, CAMERA = 22, 16, 21, 19, 20, 178, 206
SEA_LEVEL, NO_FRAME, RELATIVE = 0, 2, 3


def place(north, east, home=PLANNED_HOME):
    per_degree = math.radians(6_371_000)
    return [home[0] + north / per_degree, home[1] + east / per_degree / math.cos(math.radians(home[0]))]


def visit(north, east, altitude, command=WAYPOINT, hold=0, frame=RELATIVE):
    return order(command, hold, 0, 0, None, *place(north, east), altitude, frame=frame)


def order(command, *parameters, frame=NO_FRAME):
    parameters = [*parameters, *[0] * (7 - len(parameters))]
    return {"type": "SimpleItem", "command": command, "frame": frame, "params": parameters, "autoContinue": True}


def polygon(*corners, inclusion):
    return {"inclusion": inclusion, "polygon": [place(*corner) for corner in corners], "version": 1}


def circle(north, east, radius, inclusion):
    return {"inclusion": inclusion, "circle": {"center": place(north, east), "radius": radius}, "version": 1}


def write_plan(path, *items, fences=(), home=PLANNED_HOME):
    kinds = {f"{kind}s": [fence for fence in fences if kind in fence] for kind in ("circle", "polygon")}
    mission = {"items": items, "plannedHomePosition": home, "hoverSpeed": 5, "version": 2}
    path.write_text(json.dumps({"fileType": "Plan", "mission": mission, "geoFence": kinds, "version": 1}, indent=2))
    return path


def write_list(path, *items):
    rows = [order(WAYPOINT, 0, 0, 0, 0, *PLANNED_HOME, frame=SEA_LEVEL), *items]
    cells = [[k, int(not k), r["frame"], r["command"], *(p or 0 for p in r["params"]), 1] for k, r in enumerate(rows)]
    path.write_text("QGC WPL 110\n" + "".join("\t".join(map(str, row)) + "\n" for row in cells))
    return path


def upload(pilot, kind, *items):
    """As a ground station does. `kind` is 0 for the mission and 1 for the fence."""
    autopilot = pilot.autopilot
    mav, newest = autopilot.transport.mav, autopilot.newest
    newest.pop("MISSION_ACK", None)
    mav.mission_count_send(*autopilot.address, len(items), kind)
    for number, item in enumerate(items):
        assert pilot.wait(lambda: newest.pop("MISSION_REQUEST_INT", None) or newest.pop("MISSION_REQUEST", None), 10)
        *first, latitude, longitude, altitude = (math.nan if p is None else p for p in item["params"])
        fields = item["frame"], item["command"], 0, 1, *first, round(latitude * 1e7), round(longitude * 1e7), altitude
        mav.mission_item_int_send(*autopilot.address, number, *fields, kind)
    assert pilot.wait(lambda: "MISSION_ACK" in newest, 10) and newest["MISSION_ACK"].type == 0
