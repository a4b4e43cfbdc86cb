"""Kits that install the runtime and a bundle on a companion computer, offline."""
