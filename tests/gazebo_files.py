"""Small SDF and URDF files, and damage to do to them."""

import re

from hypothesis import strategies as st

CORNERS = (0.2, -0.2, "ccw"), (-0.2, 0.2, "ccw"), (0.2, 0.2, "cw"), (-0.2, -0.2, "cw")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def sdf(body):
    return f"<?xml version='1.0'?>\n<sdf version='1.9'>\n{body}\n</sdf>\n"


def box(size="1 1 1"):
    return f"<box><size>{size}</size></box>"


def collision(shape, pose="0 0 0 0 0 0", role="collision"):
    return f"<{role} name='c'><pose>{pose}</pose><geometry>{shape}</geometry></{role}>"


def link(name, mass, moments, position="0 0 0", more=""):
    inertia = "".join(f"<{key}>{moment}</{key}>" for key, moment in zip(("ixx", "iyy", "izz"), moments, strict=True))
    inertial = f"<inertial><mass>{mass}</mass><inertia>{inertia}</inertia></inertial>"
    return f"<link name='{name}'><pose>{position} 0 0 0</pose>{inertial}{more}</link>\n"


def frame_links(corners=CORNERS):
    """1.4 kg, and four rotors of 25 g and 10 cm radius."""
    disc = collision("<cylinder><radius>0.1</radius><length>0</length></cylinder>")
    rotors = [link(f"rotor_{k}", 0.025, (0, 0, 2e-5), f"{x} {y} 0", disc) for k, (x, y, _) in enumerate(corners)]
    return link("base", 1.4, (0.01, 0.012, 0.02), more=collision(box("0.2 0.2 0.1"))) + "".join(rotors)


def motors(corners=CORNERS, name="rotor_{}"):
    """Of 8 N each."""
    return "".join(
        f"<plugin name='m' filename='gz-sim-multicopter-motor-model-system'><linkName>{name.format(k)}</linkName>"
        f"<turningDirection>{turning}</turningDirection><maxRotVelocity>1000</maxRotVelocity>"
        "<motorConstant>8e-6</motorConstant><momentConstant>0.02</momentConstant>"
        "<timeConstantUp>0.02</timeConstantUp><timeConstantDown>0.04</timeConstantDown>"
        "<rotorDragCoefficient>1e-4</rotorDragCoefficient></plugin>\n"
        for k, (_, _, turning) in enumerate(corners)
    )


def quadrotor(corners=CORNERS, more=""):
    return sdf(f"<model name='quad'>\n{frame_links(corners)}{motors(corners)}{more}</model>")


def urdf(properties="<properties kf='3e-10' km='6e-12' thrust2weight='2.5' prop_radius='0.02'/>"):
    """40 g, of which each rotor is 2 g."""

    def part(name, mass, moment):
        inertia = f"<inertia ixx='{moment}' iyy='{moment}' izz='{2 * moment}' ixy='0' ixz='0' iyz='0'/>"
        return f"<link name='{name}'><inertial><mass value='{mass}'/>{inertia}</inertial></link>\n"

    rotors = "".join(
        f"{part(f'prop{k}_link', 0.002, 0)}<joint name='j{k}' type='fixed'><parent link='base'/>"
        f"<child link='prop{k}_link'/><origin xyz='{0.15 * x:g} {0.15 * y:g} 0'/></joint>\n"
        for k, (x, y, _) in enumerate(CORNERS)
    )
    return f"<robot name='small'>\n{properties}\n{part('base', 0.032, 1e-5)}{rotors}</robot>\n"


@st.composite
def damaged(draw, text):
    """With some numbers changed, and some elements dropped or doubled."""
    for _ in range(draw(st.integers(1, 3))):
        pattern = draw(st.sampled_from([r"(?<=[>' ])-?\d[\d.e-]*", r"<(\w+)[ >].*?</\1>"]))
        found = draw(st.sampled_from(list(re.finditer(pattern, text))))
        odd = ["0", "-1", "1e9", "1e-29", "1e-320", "nan", "1,5"] if found[0][0] != "<" else [2 * found[0]]
        text = text[: found.start()] + draw(st.sampled_from(["", *odd])) + text[found.end() :]
    return text
