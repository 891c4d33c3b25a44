"""What a reader finds in a page, a PDF and a workbook."""

import io

import pandas as pd
from pypdf import PdfReader
from python_calamine import CalamineWorkbook

from tests.support import write


def pdf_text(content):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages).split())


def worksheets(content):
    """Each by its name, with its first row as the header. An empty cell is null."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    cells = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}
    return {name: pd.DataFrame(rows[1:], columns=rows[0]).replace("", None) for name, rows in cells.items()}


def column(page, section, heading):
    place = page.locator(f"{section} thead th").all_inner_texts().index(heading) + 1
    return page.locator(f"{section} tbody td:nth-child({place})").all_inner_texts()


def overview(files, folder):
    """Writes the files, and gives the path of the first page."""
    for name, content in files.items():
        write(folder / name, content)
    return folder / "report/index.html"
