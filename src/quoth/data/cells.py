"""Values as spreadsheets and pandas leave them, and text that a spreadsheet will not run."""

import ast
import math
import re
from typing import Any

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0")
_LITERAL = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++(?:\.\d*+)?"""
_LIST = re.compile(rf"\[\s*+(?:(?:{_LITERAL})[\s,]*+)*+\]", re.DOTALL)
_FIELD = re.compile(rf"""['"](\w+)['"]:\s*(?:array\()?({_LIST.pattern}|{_LITERAL})""", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"np\.\w+\((-?[\d.]+)\)")


def guard(text: str) -> str:
    """Mark a cell as text if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise TypeError(f"text was expected, not a {type(value).__name__}")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def without_decimal(text: str) -> str:
    """1962.0 as 1962."""
    match = _WHOLE_NUMBER.fullmatch(text.strip())
    return match[1] if match else text


def as_offset(value: Any) -> int:
    """-1 if there is none. An offset is only a hint, since each is checked against the text."""
    if type(value) is int:
        return value
    digits = re.sub(r"[\s,.']", "", without_decimal(as_text(value)))
    return int(digits) if digits.isdecimal() and len(digits) < 12 else -1


def unpack(cell: Any) -> Any:
    """The list or dict in a cell, as JSON, Python or NumPy prints it; else the cell."""
    if not isinstance(cell, str) or (text := cell.strip())[:1] not in {"[", "{"}:
        return cell
    text = _NUMPY_SCALAR.sub(r"\1", text)
    if _LIST.fullmatch(text):  # piece by piece: NumPy puts no commas between them
        return [_literal(item) for item in re.findall(_LITERAL, text, re.DOTALL)]
    fields: dict[str, list[Any]] = {}
    for name, value in _FIELD.findall(text):
        fields.setdefault(name, []).extend(unpack(value if value[0] == "[" else f"[{value}]"))
    return fields if "text" in fields else cell


def _literal(source: str) -> Any:
    try:
        value = ast.literal_eval(source)
    except SyntaxError, ValueError:
        return source.strip("'\"")
    if isinstance(value, str):  # JSON spells an emoji as two halves
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return value
