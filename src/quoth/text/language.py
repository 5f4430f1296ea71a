"""Which language a text is in. Short or unclear text counts as English."""

import threading
from collections import Counter
from functools import cache
from typing import Any

import regex

from quoth.errors import InputError

ENGLISH = "en"

# fmt: off
_NAMES = {
    "arabic": "ar", "bengali": "bn", "chinese": "zh", "dutch": "nl", "english": "en",
    "finnish": "fi", "french": "fr", "german": "de", "greek": "el", "hindi": "hi",
    "indonesian": "id", "italian": "it", "japanese": "ja", "korean": "ko", "polish": "pl",
    "portuguese": "pt", "romanian": "ro", "russian": "ru", "spanish": "es", "swahili": "sw",
    "tamil": "ta", "telugu": "te", "thai": "th", "turkish": "tr", "vietnamese": "vi",
}
# Common in English and rare in every other language: "in", "a", "was" and "is" are not.
_ENGLISH_WORDS = frozenset([
    "the", "and", "that", "with", "from", "this", "which", "what", "who", "when", "where", "why",
    "how", "were", "did", "does", "have", "been", "their", "they", "its", "would", "there", "it",
    "not", "you", "whose", "whom", "these", "into", "about", "many", "much",
])
# fmt: on
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_NOT_LATIN = regex.compile(r"(?V1)[[\p{L}\p{Mc}\p{Mn}]--[\p{Latin}\p{Inherited}\p{Common}]]")
_SAMPLE_LENGTH = 600
_SAMPLES = 9
_LOADING = threading.Lock()


def language_code(name: str) -> str:
    """The ISO 639 code for "es", "es-UY" or "Spanish"."""
    plain = name.strip().lower()
    code = _NAMES.get(plain, regex.split("[-_]", plain)[0])
    if not regex.fullmatch("[a-z]{2,3}", code):
        raise InputError(f"Unknown language {name!r}. Give its ISO 639 code, such as 'es'")
    return code


def detect_language(text: str) -> str:
    """The code of the text's language; of the other one, if a third of it is not English."""
    count = max(1, min(_SAMPLES, len(text) // _SAMPLE_LENGTH))
    length = _SAMPLE_LENGTH * (2 if count == 1 else 1)
    starts = (index * len(text) // count for index in range(count))
    samples = [text[start : start + length] for start in starts]
    others = Counter(code for code in map(_identify, samples) if code != ENGLISH)
    return others.most_common(1)[0][0] if others.total() * 3 >= count else ENGLISH


def _identify(sample: str) -> str:
    words = _WORD.findall(sample)
    english_words = sum(word.lower() in _ENGLISH_WORDS for word in words)
    foreign_letters = 0 if sample.isascii() else len(_NOT_LATIN.findall(sample))
    letters = sum(map(len, words))
    if foreign_letters >= 3 and foreign_letters > letters * (0.5 if english_words else 0.15):
        return next(code for code, _ in _rank(sample) if code not in {ENGLISH, "zxx"})
    is_list_of_names = sum(map(str.istitle, words)) > 0.8 * len(words)
    if len(words) < 3 or english_words > 0.08 * len(words) or is_list_of_names:
        return ENGLISH
    ranking = _rank(sample)
    best, probability = ranking[0]
    # Names, tables and code look faintly like many languages; real text is clearly not English.
    is_clear = probability > 0.25 and probability > 30 * dict(ranking)[ENGLISH]
    return best if is_clear and best != "zxx" else ENGLISH


def _rank(sample: str) -> list[tuple[str, float]]:
    with _LOADING:
        identifier = _identifier()
    content = (sample.lower() if sample.isupper() else sample).encode(errors="replace")
    ranking: list[tuple[str, float]] = identifier.rank(content)
    return ranking


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    # Regional varieties take probability from the language that they are nearest to.
    varieties = {"an", "oc", "lb", "wa", "vo", "la"}
    main = [code for code in identifier.labels if len(code) == 2 and code not in varieties]
    identifier.set_languages([*main, "zxx"])
    return identifier
