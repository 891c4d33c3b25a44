"""Reading the TOML files: settings, and designs to simulate."""

import tomllib
from dataclasses import asdict, replace
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from secondmark.errors import InputError
from secondmark.schemas.input_settings import Darkness, Layout, Source
from secondmark.schemas.settings import Settings
from secondmark.stats.simulation.design import MOST_ANSWERS, PRESETS, Design, Tampering

Declared = TypeVar("Declared")


def read_settings(path: Path | None, **overrides: dict[str, Any]) -> Settings:
    """The file's settings, if there is one. `overrides` are by section, and those that are None do not count."""
    by_name = {"columns": {"*": Source.model_fields}, "darkness_by_batch": {"*": Darkness.model_fields}}
    return _read(Settings, Settings().model_dump(), path, overrides, known={"layout": Layout().model_dump() | by_name})


def read_design(path: Path | None, preset: str, tampering: dict[str, Any], **overrides: dict[str, Any]) -> Design:
    """The preset as the file and `overrides` change it. `tampering` is one more plan, unless it is all None."""
    design = _read(Design, asdict(PRESETS[preset]), path, overrides, known={"tampering": asdict(Tampering())})
    if design.population.students * design.population.items > MOST_ANSWERS:
        raise InputError(f"The design has more than {MOST_ANSWERS:,} answers. Ask for fewer students or items.")
    plans = (Tampering(**given),) if (given := _given(tampering)) else ()
    return replace(design, tampering=design.tampering + plans)


def _read(
    kind: type[Declared],
    defaults: dict[str, Any],
    path: Path | None,
    overrides: dict[str, dict[str, Any]],
    known: dict[str, Any] | None = None,
) -> Declared:
    try:
        values = defaults | {
            section: defaults[section] | entries if _are_tables(defaults.get(section), entries) else entries
            for section, entries in (tomllib.loads(path.read_text("utf-8-sig")) if path else {}).items()
        }
        TypeAdapter(kind).validate_python(values)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path of the file.") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}. Correct it, and save the file as TOML in UTF-8.") from None
    except ValidationError as error:
        names = defaults | (known or {})
        raise InputError(*(f"{path}, {_explain(problem, names)}" for problem in error.errors())) from None
    changed = {section: values[section] | _given(changes) for section, changes in overrides.items()}
    return TypeAdapter(kind).validate_python(values | changed)


def _are_tables(*values: Any) -> bool:
    return all(isinstance(value, dict) for value in values)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _explain(problem: Any, known: dict[str, Any]) -> str:
    location, kind = [part for part in problem["loc"] if part != "[key]"], problem["type"]
    # A single [layout] is the first of a list, but its writer does not see a list.
    shown = [part for part in location if part != 0 or location[0] != "layout"]
    place = ".".join(str(part + 1) if isinstance(part, int) else part for part in shown)
    if kind == "tuple_type":
        return (
            f"{place}: write {f'[[{place}]] above each one' if len(location) == 1 else 'a list, in square brackets'}."
        )
    if "[key]" in problem["loc"]:
        ours = problem["ctx"]["expected"]
        return f"{place}: there is no such field. Put our name first, and then yours. Ours is one of {ours}."
    if kind not in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{place}: {problem['msg'].removeprefix('Value error, ')}."
    if len(location) > 1:
        section = [part for part in location[:-1] if isinstance(part, str)]
        names = reduce(lambda inner, part: inner[part if part in inner else "*"], section, known)
        return f"{place}: there is no such setting. [{'.'.join(section)}] takes {', '.join(names)}."
    if homes := [section for section, names in known.items() if location[0] in names]:
        return f"{place}: this setting belongs under [{homes[0]}]. Move it there."
    return f"{place}: there is no such section. The sections are {', '.join(known)}."
