"""The input files of a run, and their identity."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from secondmark.errors import InputError, changed_since_sealed
from secondmark.lineage.digests import file_digest
from secondmark.lineage.runs import open_run, whole_run
from secondmark.schemas.limits import MOST_FILE_BYTES
from secondmark.schemas.manifest import MANIFEST_NAME, InputFile


def locate_inputs(extracts: Sequence[str], key: str, item_parameters: str = "", norms: str = "") -> dict[Path, str]:
    """Each file's absolute path and its role. Refuses files that cannot be read, without reading any."""
    given = [*((Path(path).absolute(), "extract") for path in extracts), (Path(key).absolute(), "key")]
    given += [(Path(item_parameters).absolute(), "item_parameters")] if item_parameters else []
    given += [(_norms_file(Path(norms).absolute()), "norms")] if norms else []
    if not extracts:
        raise InputError("No extract was given. Name at least one.")
    _require_readable(given)
    return dict(given)


def _require_readable(given: Sequence[tuple[Path, str]]) -> None:
    times_given, problems = Counter(path.resolve() for path, _ in given), []
    for path, role in given:
        if not os.access(path, os.R_OK) or not path.is_file():
            problems.append(
                f"{path}: there is no such file that can be read. Check the path of the {role.replace('_', ' ')}."
            )
        elif times_given[path.resolve()] > 1:
            problems.append(f"{path}: the file is given more than once. Give each file once.")
        elif path.stat().st_size > MOST_FILE_BYTES:
            problems.append(f"{path}: the file is larger than {MOST_FILE_BYTES // 2**30} GiB. Split it.")
    if problems:
        raise InputError(*dict.fromkeys(problems))


def identify_inputs(extracts: Sequence[str], key: str, item_parameters: str = "", norms: str = "") -> list[InputFile]:
    """Hash the files. Each goes by its bare name, or by as much of its path as tells it from a namesake."""
    roles = locate_inputs(extracts, key, item_parameters, norms)
    folders = {path: _plain_folder(path) for path in roles}
    namesakes = defaultdict(list)
    for path, folder in folders.items():
        namesakes[path.name].append(folder)
    shared_folders = {name: os.path.commonpath(places) for name, places in namesakes.items()}
    inputs = []
    for path, role in roles.items():
        name = (folders[path] / path.name).relative_to(shared_folders[path.name])
        inputs.append(identify_file(path, role, name.as_posix()))
    return inputs


def _plain_folder(file: Path) -> Path:
    """Without "..", which in a name would lead the file's copy out of the run folder."""
    return file.parent.resolve() if ".." in file.parts else file.parent


def identify_earlier(runs: Sequence[str], base: Path = Path()) -> list[InputFile]:
    """The table of schools of each run, given as FOLDER or LABEL=FOLDER. Its name carries the label, or else the id.

    A relative FOLDER starts from `base`.
    """
    files = []
    for given in runs:
        label, _, folder = ("", "", given) if (base / given).exists() or "=" not in given else given.partition("=")
        run = whole_run(open_run(base / folder))
        name = "earlier/" + re.sub(r"[^\w -]", "_", label.strip() or run.manifest.run_id)[:60] + ".parquet"
        files.append(identify_file(run.path.absolute() / "tables" / "schools.parquet", "earlier", name))
        if files[-1].sha256 != run.tables.digests["schools"]:
            raise changed_since_sealed(files[-1].path)
    if len({file.name for file in files}) < len(files):
        raise InputError("Two earlier runs have the same label. Give each its own, as in 2025=FOLDER.")
    return files


def identify_alone(extract: Path) -> InputFile:
    _require_readable([(extract, "extract")])
    return identify_file(extract, "extract", extract.name)


def identify_file(path: Path, role: str, name: str) -> InputFile:
    return InputFile(role=role, name=name, path=str(path), size=path.stat().st_size, sha256=file_digest(path))


def _norms_file(path: Path) -> Path:
    """A run folder stands for its table of norms."""
    if not (path / MANIFEST_NAME).is_file():
        return path
    if not (table := path / "tables" / "norm_parameters.csv").exists():
        raise InputError(f"{path}: this run stored no norms. Run its extracts again, and give the new run folder.")
    if len(table.read_bytes().splitlines()) < 2:
        raise InputError(f"{path}: this run had too few data for a norm. Give a larger one.")
    return table
