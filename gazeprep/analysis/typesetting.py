"""A table of estimates for a paper, as LaTeX and as a Word document."""

from __future__ import annotations

import io
import re
import unicodedata
import zipfile
from collections.abc import Sequence
from xml.sax.saxutils import escape

import pandas as pd

_LATEX_SIGNS = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "-": "-{}",  # two would make a dash
    "\N{NO-BREAK SPACE}": "~",
    "\N{MINUS SIGN}": "$-$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{LESS-THAN OR EQUAL TO}": r"$\leq$",
    "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
    "\N{NOT EQUAL TO}": r"$\neq$",
    "\N{ALMOST EQUAL TO}": r"$\approx$",
}
# pdfLaTeX has Greek only as mathematics, which suits a symbol and not a word. It lacks what looks Latin.
_GREEK_SYMBOL = re.compile(
    r"(?<![\u0370-\u03ff])[\u03b1-\u03be\u03c0\u03c1\u03c3-\u03c9ΓΔΘΛΞΠΣΦΨΩ](?![\u0370-\u03ff])"
)
_ROWS_ON_A_PAGE = 16  # of two lines each, with the caption and the notes
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f\ufffe\uffff]")
_SCHEMAS = "http://schemas.openxmlformats.org"
# The least that ECMA-376 asks of a document besides its text.
_WORD_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Override PartName="/word/document.xml" '
    'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"><Relationship Id="rId1" '
    f'Type="{_SCHEMAS}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/></Relationships>',
}
_TEXT_WIDTH = 9000  # twentieths of a point
_FONT = "Times New Roman"


def as_latex(table: pd.DataFrame, caption: str) -> bytes:
    """For `\\input`, as wide as the text. Lines of `caption` after the first go under the table."""
    # The braces keep a row's leading [ or * from being read as an argument of the line break before it.
    header, *rows = ("{}" + " & ".join(map(_latex_text, row)) + r" \\" for row in _rows(table))
    title, *notes = map(_latex_text, caption.split("\n"))
    width = rf"\dimexpr\linewidth/{table.shape[1]}-2\tabcolsep\relax"
    columns = rf"*{{{table.shape[1]}}}{{>{{\raggedright\arraybackslash}}p{{{width}}}}}"
    head, size = [r"\toprule", header, r"\midrule"], r"\small\setlength{\tabcolsep}{3pt}"
    foot = rf"\par\smallskip\noindent\parbox{{\linewidth}}{{\footnotesize {' '.join(notes)}}}"
    if len(rows) <= _ROWS_ON_A_PAGE:
        packages = "array, booktabs"
        opening = [r"\begin{table}", rf"\caption{{{title}}}", rf"\smallskip{size}"]
        opening += [rf"\begin{{tabular}}{{{columns}}}", *head]
        closing = [r"\end{tabular}", foot, r"\end{table}"]
    else:
        packages = "array, booktabs, longtable"
        opening = [rf"\begingroup{size}", rf"\begin{{longtable}}{{{columns}}}", rf"\caption{{{title}}} \\"]
        opening += [*head, r"\endfirsthead", *head, r"\endhead"]
        closing = [r"\end{longtable}", foot, r"\endgroup"]
    needs = rf"% Needs \usepackage{{{packages}}}. Names in a non-Latin script need XeLaTeX and a font for it."
    return "\n".join([needs, *opening, *rows, r"\bottomrule", *closing, ""]).encode()


def _latex_text(entry: str) -> str:
    def command(letter: re.Match[str]) -> str:
        name = unicodedata.name(letter[0]).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.capitalize() if letter[0].isupper() else name}$"

    return _GREEK_SYMBOL.sub(
        command, _CONTROL_CHARACTERS.sub(" ", entry).translate(str.maketrans(_LATEX_SIGNS))
    )


def as_word(table: pd.DataFrame, caption: str) -> bytes:
    """A .docx file, with rules above and below the header and at the foot."""
    width = _TEXT_WIDTH // table.shape[1]

    def paragraph(entry: str, *, points: int = 10, spacing: int = 40) -> str:
        font = f'<w:rPr><w:rFonts w:ascii="{_FONT}" w:hAnsi="{_FONT}"/><w:sz w:val="{2 * points}"/></w:rPr>'
        text = f'<w:t xml:space="preserve">{escape(_CONTROL_CHARACTERS.sub(" ", entry))}</w:t>'
        return f'<w:p><w:pPr><w:spacing w:before="{spacing}" w:after="{spacing}"/></w:pPr><w:r>{font}{text}</w:r></w:p>'

    def rules(*sides: str) -> str:
        return "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides)

    def row(entries: Sequence[str], *, is_header: bool = False) -> str:
        borders = f"<w:tcBorders>{rules('bottom')}</w:tcBorders>" if is_header else ""
        properties = f'<w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{borders}</w:tcPr>'
        cells = "".join(f"<w:tc>{properties}{paragraph(entry)}</w:tc>" for entry in entries)
        return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' if is_header else ''}</w:trPr>{cells}</w:tr>"

    (header, *rows), (title, *notes) = _rows(table), caption.split("\n")
    grid = f'<w:gridCol w:w="{width}"/>' * table.shape[1]
    document = (
        f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"><w:body>'
        f"{paragraph(title, points=11, spacing=120)}<w:tbl>"
        f"<w:tblPr><w:tblBorders>{rules('top', 'bottom')}</w:tblBorders></w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
        f"{row(header, is_header=True)}{''.join(map(row, rows))}</w:tbl>"
        f"{paragraph(' '.join(notes), points=9, spacing=120)}</w:body></w:document>"
    )
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, xml in (_WORD_PARTS | {"word/document.xml": document}).items():
            archive.writestr(zipfile.ZipInfo(name), f'<?xml version="1.0" encoding="UTF-8"?>{xml}')
    return content.getvalue()


def _rows(table: pd.DataFrame) -> list[list[str]]:
    """The header, and each row's label and figures. These get true minus signs, and break only before an interval."""
    figures = (
        [
            label,
            *(entry.replace("-", "\N{MINUS SIGN}").replace(", ", ",\N{NO-BREAK SPACE}") for entry in entries),
        ]
        for label, *entries in table.to_numpy()
    )
    return [list(table.columns), *figures]
