"""The words by which two answers are compared."""

import re
import string
import unicodedata

import regex

from quoth.text.language import ENGLISH
from quoth.text.scripts import UNSPACED

# English follows SQuAD's script to the letter, down to its use of `re` and ASCII punctuation.
_ASCII_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ENGLISH_ARTICLES = re.compile(r"\b(a|an|the)\b")

_ARTICLES = {
    "es": "el la los las un una unos unas",
    "fr": "le la les un une des du",
    "de": "der die das den dem des ein eine einen einem einer eines",
    "it": "il lo la i gli le un uno una",
    "pt": "o a os as um uma uns umas",
    "nl": "de het een",
}
_ELIDING = {"fr", "it"}
_ELIDED_ARTICLE = regex.compile(r"\bl['’]")
_ARABIC_ARTICLE = regex.compile(r"\bال(?=\w\w)")
# Punctuation, invisible joiners, and Arabic's optional vowels and stretching. Vowel signs stay.
_IGNORED = regex.compile(r"[\p{P}\p{Cf}\u064b-\u0652\u0640]")
_TOKEN = regex.compile(rf"(?=[{UNSPACED}])\X|[^\s{UNSPACED}]+")


def normalize(text: str, language: str = ENGLISH) -> list[str]:
    """Lower-case words without punctuation or articles; characters, in scripts without spaces."""
    if language == ENGLISH:
        return _ENGLISH_ARTICLES.sub(" ", text.lower().translate(_ASCII_PUNCTUATION)).split()
    text = unicodedata.normalize("NFKC", text).casefold()
    if language in _ELIDING:
        text = regex.sub("['’]", " ", _ELIDED_ARTICLE.sub(" ", text))
    text = _IGNORED.sub("", text.translate(_ASCII_PUNCTUATION))
    if language == "ar":
        text = _ARABIC_ARTICLE.sub("", text)
    words: list[str] = _TOKEN.findall(text)
    articles = _ARTICLES.get(language, "").split()
    # "Das" or "Un" may be the whole answer.
    return [word for word in words if word not in articles] or words
