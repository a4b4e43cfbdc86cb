import pytest

from quadtool_bridge.errors import InputError
from quadtool_bridge.params_file import ParameterFile, read_params

SAVED = """\
# Onboard parameters for Vehicle 1
#
# Stack: PX4 Pro
# Version: 1.16.0 dev
#
# Vehicle-Id Component-Id Name Value Type
1\t1\tCOM_OF_LOSS_T\t0.250000000000000000\t9
1\t1\tCOM_FLT_TIME_MAX\t-1\t6
"""
VALUES = {"COM_OF_LOSS_T": 0.25, "COM_FLT_TIME_MAX": -1}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "vehicle.params"
        path.write_bytes(text.encode(encoding))
        return read_params(path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        SAVED,
        SAVED.rstrip(),
        "\ufeff" + SAVED.replace("\n", "\r\n\r\n"),
        SAVED.replace("\n", "\r"),
        SAVED.replace("\t", "  "),
        SAVED.replace("\t", ","),
        SAVED.replace("\t", ";"),
        SAVED.replace("\t6", "\t6  # no limit"),
        SAVED.replace("1\t1\tCOM_OF", "11\t1\tCOM_OF"),
        SAVED + "1\t1\tCOM_FLT_TIME_MAX\t-1\t6\n",
        SAVED + "1\t154\tCOM_OF_LOSS_T\t9\t9\n1\t125\tuavcan.node_id\t125\t6\n",
    ],
)
def test_saved_and_edited_files_give_the_autopilots_values(read, text):
    assert read(text) == ParameterFile(VALUES, (1, 16))


@pytest.mark.parametrize("line", ["{},{}", "{}, {}", "{} {}", '"{}","{}"'])
def test_a_plain_list_has_no_version(read, line):
    assert read("\n".join(line.format(*pair) for pair in VALUES.items())) == ParameterFile(VALUES, None)


@pytest.mark.parametrize("version", ["0.0.0", "-1.-1.-1", "unknown"])
def test_a_placeholder_is_no_version(read, version):
    assert read(SAVED.replace("1.16.0", version)).version is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SAVED.replace("0.25", "0,25"), "line 7: the value of COM_OF_LOSS_T"),
        ("COM_OF_LOSS_T,0,25", "line 1: expected"),
        (SAVED.removesuffix("1\t6\n"), "line 8: expected"),
        (SAVED + "1\t1\tCOM_OF_LOSS_T\t1\t9", "line 9: COM_OF_LOSS_T is 1 here, but 0.25 on an earlier line"),
        (SAVED.replace("COM_OF", "com_of"), "line 7: 'com_of_LOSS_T' is not a parameter's name"),
        (SAVED.replace("1\t1\t", "1\t100\t"), "no parameters of the autopilot"),
        (SAVED.replace("PX4 Pro", "ArduPilot"), "saved from ArduPilot"),
        ("ACRO_TRAINER,2\nAHRS_EKF_TYPE,3", "line 2: AHRS_EKF_TYPE is an ArduPilot parameter"),
        ('{"parameters": []}', "line 1"),
        ("\n", "empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_another_encoding_is_refused(read):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(SAVED, "utf-16")
