"""The shipped bundle, and every way in which a bundle is refused."""

import hashlib
import json

import onnx
import pytest

from helpers import SHIPPED
from quadtool_bridge.bundle import MANIFEST, PRECISIONS, Bundle, Manifest
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import write_json

GRAPHS = ["controller.fp32.onnx", "controller.int8.onnx", "planner.fp32.onnx", "planner.int8.onnx"]


def edit(bundle, keys, value, reseal=True):
    place = data = json.loads((bundle / MANIFEST).read_text())
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = value
    if reseal:
        write_json(bundle / MANIFEST, Manifest(**data).sealed())
    else:
        (bundle / MANIFEST).write_text(json.dumps(data))


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_shipped_bundle_loads(precision):
    bundle = Bundle.load(SHIPPED, precision)
    assert (set(bundle.graphs), bundle.manifest.airframe["name"]) == ({"controller", "planner"}, "x500")


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs_suit_onnxruntime_1_23_and_int8_is_small(name):
    model = onnx.load(SHIPPED / name)
    assert model.ir_version <= 10 and model.opset_import[0].version <= 22
    assert (
        "fp32" in name
        or (SHIPPED / name).stat().st_size < 0.4 * (SHIPPED / name.replace("int8", "fp32")).stat().st_size
    )


@pytest.mark.parametrize("name", GRAPHS)
def test_one_changed_bit_in_any_graph_is_refused(bundle_copy, name):
    data = bytearray((bundle_copy / name).read_bytes())
    data[len(data) // 2] ^= 1
    (bundle_copy / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name} was altered"):
        Bundle.load(bundle_copy)


FP32 = "policies", "controller", "graphs", "fp32"


@pytest.mark.parametrize(
    "keys, value, reseal, cause",
    [
        (("envelope", "speed"), 9.0, False, "manifest.json was altered"),
        (("version",), 3, False, "format version 3"),
        ((*FP32, "gate", "checks", 0, "value"), 3, True, "not fit to fly.*crashes: 3"),
        ((*FP32, "gate", "checks", 1, "value"), float("nan"), True, "not fit to fly"),
        ((*FP32, "reference_outputs", 0, 0), 0.5, True, "does not reproduce its reference vectors"),
        (("policies", "planner", "inputs", 0, 0), "other", True, "not the ones that this release computes"),
    ],
)
def test_a_manifest_that_does_not_hold_is_refused(bundle_copy, keys, value, reseal, cause):
    edit(bundle_copy, keys, value, reseal)
    with pytest.raises(InputError, match=cause):
        Bundle.load(bundle_copy)


def test_other_line_endings_are_not_an_alteration(bundle_copy):
    (bundle_copy / MANIFEST).write_bytes((SHIPPED / MANIFEST).read_bytes().replace(b"\n", b"\r\n"))
    assert Bundle.load(bundle_copy).manifest == Bundle.load(SHIPPED).manifest


def test_a_key_that_an_earlier_export_lacks_takes_its_default_and_cannot_be_slipped_in(bundle_copy):
    earlier = json.loads((bundle_copy / MANIFEST).read_text())
    del earlier["control_model"]["turning"], earlier["sha256"]
    earlier["sha256"] = hashlib.sha256(json.dumps(earlier, sort_keys=True).encode()).hexdigest()
    (bundle_copy / MANIFEST).write_text(json.dumps(earlier))
    assert Bundle.load(bundle_copy).manifest.control_model.turning == 1
    edit(bundle_copy, ["control_model", "turning"], 0.5, reseal=False)
    with pytest.raises(InputError, match="altered"):
        Bundle.load(bundle_copy)
