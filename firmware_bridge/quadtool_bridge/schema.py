"""The base of every file format."""

from pydantic import BaseModel, ConfigDict

Triple = tuple[float, float, float]


class Schema(BaseModel):
    """Immutable, with no unknown keys and no NaN."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
