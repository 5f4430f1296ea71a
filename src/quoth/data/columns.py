"""Which column holds what."""

import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from quoth.errors import InputError

# For each role, the names that it goes by, likeliest first.
_NAMES = {
    "id": "id qid questionid qasid exampleid uid",
    "question": "question questions questiontext query q pregunta frage pergunta domanda",
    "context": "context contexts paragraph passage contexttext storytext document text content "
    "file filename contexto contexte kontext contesto parrafo paragraphe texto texte",
    "answer": "answers answer answertext answerstext a goldanswer gold respuesta reponse antwort "
    "resposta risposta text",
    "start": "answerstart answersanswerstart answerstarts start startchar startindex offset",
    "title": "title documenttitle titulo titre titel",
    "language": "language lang idioma langue sprache",
    "impossible": "isimpossible impossible unanswerable",
}


def plain_name(name: object) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", str(name)))).casefold()


class Columns:
    """The usual names, and the user's own, given as a mapping or as "question=Q,answer=A"."""

    def __init__(self, chosen: str | Mapping[str, str] | None = None) -> None:
        if isinstance(chosen, str):
            chosen = dict(pair.partition("=")[::2] for pair in chosen.split(","))
        self.chosen = {plain_name(role): name.strip() for role, name in (chosen or {}).items()}
        for role, name in self.chosen.items():
            if role not in _NAMES or not name:
                raise InputError(
                    f"--columns takes ROLE=NAME pairs, and cannot use {role!r}. "
                    f"The roles: {', '.join(_NAMES)}"
                )
        self.roles = lru_cache(maxsize=64)(self._roles)

    def _roles(self, header: tuple[str, ...]) -> dict[str, str]:
        """The name in `header` for each role that it has."""
        spelt = {plain_name(name): name for name in header}
        taken = set(map(plain_name, self.chosen.values()))
        roles: dict[str, str] = {}
        for role, usual in _NAMES.items():
            free = [name for name in usual.split() if name not in taken]
            wanted = [plain_name(self.chosen[role])] if role in self.chosen else free
            if found := [spelt[name] for name in wanted if name in spelt]:
                roles[role] = found[0]
                taken.add(plain_name(found[0]))
        return roles

    def missing_from(self, header: Iterable[str]) -> list[str]:
        roles = self.roles(tuple(header))
        needed = dict.fromkeys(["question", "context", *self.chosen])
        return [self.chosen.get(role, role) for role in needed if role not in roles]

    def complain(self, header: Iterable[str], place: str) -> InputError:
        header = [name for name in header if name]
        return InputError(
            f"{place} has no {' or '.join(map(repr, self.missing_from(header)))} column among "
            f"{str(header)[:300]}. Name yours with --columns question=NAME,context=NAME,answer=NAME"
        )
