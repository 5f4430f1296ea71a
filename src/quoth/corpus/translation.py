"""A data set in a new language, by machine translation."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import regex

from quoth.corpus.projection import Pair, Projection, Projector, Region
from quoth.corpus.provenance import read_with_origin
from quoth.corpus.statistics import language_shares
from quoth.data import Data, Example, Label, as_dataset
from quoth.data.example import fingerprint
from quoth.data.writing import output_format
from quoth.errors import require_extra
from quoth.files import StrPath, check_output, digest
from quoth.journal import Journal, open_journal
from quoth.progress import progress
from quoth.text.language import language_code
from quoth.text.scripts import snap_to_graphemes, strip_span
from quoth.text.sentences import split_sentences

if TYPE_CHECKING:
    from quoth.corpus.translator import Translator

Spans = list[tuple[int, int]]

_LONGEST_SENTENCE = 160  # tokens; beyond this, translators begin to drop clauses
_SENTENCES_AT_ONCE = 512
_BREAKS = [regex.compile(pattern) for pattern in (r"\n", r"[;:；]\s*", r"[,，、]\s*(?!\d)", r"\s")]
_UNSPACED_LANGUAGES = {"zh", "ja"}


class _Translated(NamedTuple):
    text: str
    before: Spans
    """Each sentence's place in the original."""
    after: Spans

    def narrow(self, answer: Label) -> Region:
        """The answer's sentences, and their translation."""
        first = bisect_right(self.before, answer.start, key=lambda span: span[1])
        last = bisect_left(self.before, answer.end, key=lambda span: span[0]) - 1
        source = slice(min(self.before[first][0], answer.start), self.before[last][1])
        return source, slice(self.after[first][0], self.after[last][1])


def translate(
    data: Data,
    output: StrPath,
    *,
    to: str,
    source: str | None = None,
    model: str | None = None,
    prefix: str | None = None,
    beams: int | None = None,
    int8: bool = False,
    method: str = "contextual",
    encoder: str | None = None,
    min_confidence: float | None = None,
    device: str | None = None,
) -> Projection:
    """Translate questions and contexts, and find the answers again. An interrupted call resumes.

    `model` is any Hugging Face translator, by default OPUS-MT's for the pair of languages. On a
    CPU, `int8` is faster, and changes the wording of many sentences.
    """
    require_extra("train", "Translating", "torch", "transformers")
    from quoth.corpus.translator import Translator

    output, dataset = Path(output), as_dataset(data)
    output_format(output)
    check_output(output, dataset.files)
    examples = read_with_origin(dataset)
    source = source or next(iter(language_shares(examples)))
    translator = Translator(
        source, to, model=model, prefix=prefix, beams=beams, int8=int8, device=device
    )
    projector = Projector(method, encoder, min_confidence, device)
    texts = dict.fromkeys(t for e in examples for t in (e.context, e.question, *e.gold_texts))
    layouts = {
        text: _sentences(text, translator) for text in progress(texts, "Splitting", unit="texts")
    }
    sentences = {text[start:end] for text, spans in layouts.items() for start, end in spans}

    job = digest(translator.signature, projector.signature, fingerprint(examples))
    with open_journal(output, job) as journal:
        translations = translate_sentences(sentences, translator, journal)
        language = language_code(to)
        assemble = lru_cache(maxsize=1024)(partial(_assemble, layouts, translations, language))

        def pair(example: Example) -> Pair:
            context, question = assemble(example.context), assemble(example.question).text
            target = example._replace(question=question, context=context.text, language=language)
            hints = {text: assemble(text).text for text in example.gold_texts}
            origin = example.tagged(
                translated_from=language_code(source), translator=translator.name
            )
            return Pair(origin, target, hints, context.narrow)

        return projector.project(list(map(pair, examples)), journal, output, len(translations))


def translate_sentences(
    sentences: Iterable[str], translator: Translator, journal: Journal
) -> dict[str, str]:
    """Each distinct sentence once, longest first. One with no letters is left as it is."""
    worded = {sentence for sentence in sentences if any(map(str.isalpha, sentence))}
    ordered = sorted(worded, key=lambda sentence: (-len(sentence), sentence))
    done = min(len(journal), len(ordered))
    with progress(None, "Translating", unit="sentences", total=len(ordered), initial=done) as bar:
        for start in range(done, len(ordered), _SENTENCES_AT_ONCE):
            for translation in translator.translate(ordered[start : start + _SENTENCES_AT_ONCE]):
                journal.append(translation)
                bar.update()
    return dict(zip(ordered, islice(journal, len(ordered)), strict=True))


def _sentences(text: str, translator: Translator) -> Spans:
    """Sentences, with any that is too long for the translator cut at its likeliest break."""
    limit = min(_LONGEST_SENTENCE, translator.max_length // 2)
    pending, spans = list(split_sentences(text))[::-1], []
    while pending:
        start, end = pending.pop()
        if end - start < limit // 4 or translator.count_tokens(text[start:end]) <= limit:
            spans.append((start, end))
            continue
        middle, quarter = (start + end) // 2, (end - start) // 4
        breaks = (pattern.finditer(text, start + quarter, end - quarter) for pattern in _BREAKS)
        cuts = next(filter(None, ([match.end() for match in found] for found in breaks)), [middle])
        cut = min(cuts, key=lambda cut: abs(cut - middle))
        cut = max(start + 1, snap_to_graphemes(text, cut, cut)[0])
        pending += [strip_span(text, cut, end), strip_span(text, start, cut)]
    return spans


def _assemble(
    layouts: Mapping[str, Spans], translations: Mapping[str, str], language: str, text: str
) -> _Translated:
    """Join a text's translated sentences, keeping its line breaks."""
    parts, after, length, reached = [], [], 0, 0
    for start, end in layouts[text]:
        gap = text[reached:start]
        if "\n" not in gap:
            gap = " " if reached and language not in _UNSPACED_LANGUAGES else ""
        sentence = translations.get(text[start:end]) or text[start:end]
        parts += [gap, sentence]
        after.append((length + len(gap), length := length + len(gap) + len(sentence)))
        reached = end
    return _Translated("".join(parts), layouts[text], after)
