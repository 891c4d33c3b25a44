"""A school's view as a PDF. Texts reach Typst as JSON, so none of them is read as markup."""

import json
import threading
from pathlib import Path
from typing import Any

import matplotlib
import typst

# The same fonts everywhere, so that the same view gives the same bytes.
_FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
_TEMPLATE = Path(__file__).parents[1] / "templates" / "school.typ"
_of_thread = threading.local()


def as_pdf(view: dict[str, Any]) -> bytes:
    if not hasattr(_of_thread, "compiler"):
        _of_thread.compiler = typst.Compiler(_TEMPLATE, _TEMPLATE.parent, font_paths=[_FONTS], ignore_system_fonts=True)
    return _of_thread.compiler.compile(format="pdf", sys_inputs={"view": json.dumps(view)})
