from argparse import Namespace

from quadtool.importing.sites import FORMATS, MAP, ground_note, read_site
from quadtool.inspection.places import map_facts, map_lines
from quadtool.workspace import claim_file
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError, printable
from quadtool_bridge.map_file import save_map


def run(options: Namespace) -> Result:
    if FORMATS.get(options.out.suffix.lower(), MAP) != MAP:
        raise InputError(f"{options.out}: a map is a NumPy archive, so name it .npz")
    claim_file(options.out)
    site = read_site(options.site, options.origin)
    known = site.prior_map(options.distance)
    save_map(options.out, known)
    facts = map_facts(known)
    lines = [*ground_note(site), f"Wrote {options.out}", *(f"  {line}" for line in map_lines(facts))]
    return Result(True, "\n".join(map(printable, lines)), {"map": str(options.out), "ground": site.ground} | facts)
