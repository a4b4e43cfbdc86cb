"""SDF files, which are known to be a world or a vehicle only once they are parsed."""

from pathlib import Path

from quadtool.importing.gazebo import is_world
from quadtool.importing.xml_tree import read_xml
from quadtool.inspection.description import Description
from quadtool.inspection.vehicles import model_described


def describe_sdf(path: Path) -> Description:
    if not is_world(root := read_xml(path)):
        return model_described(root)
    from quadtool.importing.sites import gazebo_site  # slow to import
    from quadtool.inspection.places import site_described

    return site_described(gazebo_site(root))
