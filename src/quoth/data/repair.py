"""Finding answers again when their offsets are wrong."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from quoth.data.example import Example, Label
from quoth.text.scripts import WORD, is_inside_word

_OFF_BY_A_FEW = 3
_MAX_OCCURRENCES = 200
_NEIGHBOURHOOD = 120


def repair(example: Example, counts: Counter[str]) -> Example:
    """Make each answer equal its slice, or set it aside as lost. Count the repairs by kind."""
    context = example.context
    for text, start in example.answers or ():
        if start < 0 or not context.startswith(text, start):
            break
    else:
        return example
    answers, lost = [], list(example.lost)
    for label in example.answers or ():
        found, kind = _locate(label, example)
        if kind:
            counts[kind] += 1
        if found:
            answers.append(found)
        else:
            lost.append(label.text)
    return example._replace(answers=tuple(answers), lost=tuple(lost))


def _locate(label: Label, example: Example) -> tuple[Label | None, str | None]:
    context, (text, start) = example.context, label
    if start >= 0:
        if context.startswith(text, start):
            return label, None
        for kind, encoding, width in (("utf16", "utf-16-le", 2), ("bytes", "utf-8", 1)):
            prefix = context[:start].encode(encoding, "replace")[: start * width]
            if context.startswith(text, position := len(prefix.decode(encoding, "ignore"))):
                return Label(text, position), kind
    if exact := list(_occurrences(text.strip(), context, start)):
        return _choose(exact, start, example), "shifted" if start >= 0 else "missing"
    if loose := list(islice(_respellings(text, context), _MAX_OCCURRENCES)):
        return _choose(loose, start, example), "respelled"
    return None, None


def _occurrences(text: str, context: str, near: int) -> Iterator[Label]:
    """Working outward from `near`, so that a very common answer costs no more than a rare one."""
    after = before = max(near, 0)
    for _ in range(_MAX_OCCURRENCES):
        if (after := context.find(text, after)) < 0:
            break
        yield Label(text, after)
        after += 1
    for _ in range(_MAX_OCCURRENCES):
        if (before := context.rfind(text, 0, before + len(text) - 1)) < 0:
            break
        yield Label(text, before)


def _respellings(text: str, context: str) -> Iterator[Label]:
    """Occurrences that differ only in letter case, spacing, quotation marks or Unicode form."""
    forms = (unicodedata.normalize(form, text).split() for form in ("NFC", "NFD"))
    pattern = "|".join(r"\s+".join(map(re.escape, words)) for words in forms)
    for marks in ("['‘’]", '["“”]'):
        pattern = re.sub(marks, marks, pattern)
    return (Label(match[0], match.start()) for match in re.finditer(pattern, context, re.I))


def _choose(found: list[Label], start: int, example: Example) -> Label:
    if len(found) == 1:
        return found[0]
    context = example.context

    def cuts_a_word(label: Label) -> bool:
        return is_inside_word(context, label.start) or is_inside_word(context, label.end)

    if start >= 0:
        distances = {label: abs(label.start - start) for label in found}
        return min(
            found, key=lambda x: (distances[x] > _OFF_BY_A_FEW and cuts_a_word(x), distances[x])
        )
    asked = set(WORD.findall(example.question.lower()))

    def words_in_common(label: Label) -> int:
        around = context[max(0, label.start - _NEIGHBOURHOOD) : label.end + _NEIGHBOURHOOD]
        return len(asked.intersection(WORD.findall(around.lower())))

    return min(found, key=lambda label: (cuts_a_word(label), -words_in_common(label)))
