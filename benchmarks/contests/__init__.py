"""The same work for quadtool and for its peers. Each function sets one up, and returns it with how much a call does."""

from collections.abc import Callable

Work = tuple[Callable[[], object], int]
