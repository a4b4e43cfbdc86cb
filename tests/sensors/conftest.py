import time

import pytest


@pytest.fixture
def closing(request):
    """Closes what it is given when the test ends."""

    def keep(thing):
        request.addfinalizer(thing.close)
        return thing

    return keep


@pytest.fixture
def await_cloud():
    """Reads until a cloud is healthy, or has these words in its fault. A busy machine may add other faults."""

    def wait(source, fault=None, meanwhile=lambda: None):
        deadline, seen = time.monotonic() + 30, set()
        while time.monotonic() < deadline:
            meanwhile()
            if cloud := source.read(0.05):
                if cloud.fault is None if fault is None else fault in (cloud.fault or ""):
                    return cloud
                seen.add(cloud.fault)
        pytest.fail(f"no cloud with the fault {fault!r}, only {seen}")

    return wait
