"""The bundles that come with the package."""

from pathlib import Path


def shipped_bundle(name: str = "x500") -> Path:
    """A wheel holds `exports` inside the `quadtool` package, beside this one; a checkout holds it at the top."""
    beside = Path(__file__).parents[1]
    return (beside / "quadtool" if (beside / "quadtool" / "exports").is_dir() else beside.parent) / "exports" / name


def bundle_named(named: Path) -> Path:
    """A wheel's user has no exports folder, but can name what it would hold."""
    shipped = shipped_bundle(named.name)
    return shipped if not named.exists() and named.parent.name in ("", "exports") and shipped.is_dir() else named
