"""World files. Metres, seconds and radians; north-east-down; the ground is z = 0."""

from typing import Annotated, Literal

from pydantic import Field, model_validator, with_config
from typing_extensions import NotRequired, TypedDict

from quadtool_bridge.schema import Schema

MAX_EXTENT = 5000.0  # m from the origin; float32 positions are still good to half a millimetre there
MAX_OBSTACLES = 200_000

Coordinate = Annotated[float, Field(ge=-MAX_EXTENT, le=MAX_EXTENT)]
Length = Annotated[float, Field(gt=0, le=2 * MAX_EXTENT)]
Point = tuple[Coordinate, Coordinate, Coordinate]


# Dictionaries, not models: a file may hold a great many, and these are read in half the time.
@with_config(Schema.model_config)
class Motion(TypedDict):
    to: Point
    speed: Annotated[float, Field(ge=0, le=100)]


@with_config(Schema.model_config)
class Shape(TypedDict):
    center: Point
    mapped: NotRequired[bool]
    motion: NotRequired[Motion | None]


class Box(Shape):
    shape: Literal["box"]
    size: tuple[Length, Length, Length]
    yaw: NotRequired[float]


class Cylinder(Shape):
    shape: Literal["cylinder"]
    radius: Length
    height: Length


class Sphere(Shape):
    shape: Literal["sphere"]
    radius: Length


class Bounds(Schema):
    min: Point
    max: Point

    @model_validator(mode="after")
    def _has_volume(self) -> "Bounds":
        if any(low >= high for low, high in zip(self.min, self.max, strict=True)):
            raise ValueError("min must be below max on every axis (z is down, so the ceiling is in min)")
        return self


class WorldFile(Schema):
    version: Literal[1] = 1
    bounds: Bounds
    start: Point
    goal: Point
    time_limit: float = Field(gt=0, le=3600)
    obstacles: list[Annotated[Box | Cylinder | Sphere, Field(discriminator="shape")]] = Field(max_length=MAX_OBSTACLES)
