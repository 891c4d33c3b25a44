"""Reading the settings file."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from secondmark.errors import InputError
from secondmark.schemas.settings import Settings


def read_settings(path: Path | None, **overrides: dict[str, Any]) -> Settings:
    """The file's settings, if there is one. `overrides` are by section, and those that are None do not count."""
    try:
        values = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
        settings = Settings.model_validate(values)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path of the settings file.") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}. Correct it, and save the file as TOML in UTF-8.") from None
    except ValidationError as error:
        raise InputError(
            *(f"{path}, {_explain(problem['loc'], problem['type'], problem['msg'])}" for problem in error.errors())
        ) from None
    values = settings.model_dump()
    for section, changes in overrides.items():
        values[section] |= {name: value for name, value in changes.items() if value is not None}
    return Settings.model_validate(values)


def _explain(location: tuple[int | str, ...], kind: str, message: str) -> str:
    place, known = ".".join(map(str, location)), Settings().model_dump()
    if kind == "tuple_type":
        return f'{place}: write a list, such as ["*"].'
    if kind != "extra_forbidden":
        return f"{place}: {message}."
    if len(location) > 1:
        return f"{place}: there is no such setting. [{location[0]}] takes {', '.join(known[str(location[0])])}."
    if homes := [section for section, names in known.items() if location[0] in names]:
        return f"{place}: this setting belongs under [{homes[0]}]. Move it there."
    return f"{place}: there is no such section. The sections are {', '.join(known)}."
