"""What all sections of the settings share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


def _as_text(code: Any) -> Any:
    return str(code) if type(code) is int else code


Text = Annotated[str, BeforeValidator(_as_text)]
Texts = tuple[Text, ...]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
