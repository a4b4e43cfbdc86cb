"""What a Mid-360's status message says of its points."""

from quadtool_bridge.sensors import livox_protocol as livox

STATES = {2: "idle", 4: "in error", 5: "checking itself", 6: "starting its motor", 8: "upgrading", 9: "on standby"}
MODULES = "system", "scan", "ranging", "communication"
MODULE_ERROR = 2

HMS_WARNING, HMS_ERROR = 2, 3
HARMLESS_WARNINGS = {0x0102, 0x0103, 0x0105, *range(0x0400, 0x0500)}  # warmth, a past upgrade, time synchronisation
HMS_CAUSES = {
    0x0104: "its window is dirty or blocked",
    **dict.fromkeys([0x0111, 0x0112], "an abnormal temperature inside"),
    0x0113: "its IMU has stopped",
    **dict.fromkeys([0x0114, 0x0115], "it is too hot"),
    0x0116: "an abnormal supply voltage",
    0x0117: "abnormal parameters",
    0x0118: "damage inside",
    0x0201: "its scan module is warming up",
    **dict.fromkeys(range(0x0210, 0x021A), "an abnormal scan module"),
}


def status_fault(status: dict[int, bytes]) -> str | None:
    def number(key: int) -> int:
        return int.from_bytes(status.get(key, b""), "little")

    if livox.KEY_STATE not in status:
        return "the Mid-360 has not reported its health"
    for slot in range(8):
        code = number(livox.KEY_HMS) >> 32 * slot & 0xFFFFFFFF
        cause, level = code >> 16, code & 0xFF
        if level >= HMS_ERROR or (level == HMS_WARNING and cause not in HARMLESS_WARNINGS):
            return f"the Mid-360 reports: {HMS_CAUSES.get(cause, 'an unknown problem')} (HMS code {code:#010x})"
    for index, module in enumerate(MODULES):
        if number(livox.KEY_DIAGNOSIS) >> 4 * index & 0xF >= MODULE_ERROR:
            return f"the Mid-360 reports an error in its {module} module"
    if (state := number(livox.KEY_STATE)) != livox.SAMPLING:
        return f"the Mid-360 is {STATES.get(state, f'in state {state}')}"
    if number(livox.KEY_VIEW_CROPPED) or number(livox.KEY_PATTERN):
        return "the Mid-360 does not scan its whole view: restore its FOV and scan pattern in Livox Viewer"
    return None
