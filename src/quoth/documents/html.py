"""The text that a web page shows."""

import re

from selectolax.lexbor import LexborHTMLParser

from quoth.errors import InputError

_UNSEEN = "script, style, template, noscript, svg, [hidden]"
_BLOCKS = (
    "address, article, aside, blockquote, caption, dd, details, div, dt, figcaption, footer, form, "
    "h1, h2, h3, h4, h5, h6, header, hr, li, main, nav, option, p, pre, section, summary, title, tr"
)
_BREAK = "\u2029"  # the paragraph separator, which outlives the folding of source line breaks
_MAX_DEPTH = 20_000  # the parser's time grows with the square of the nesting


def parse_html(markup: str, source: str) -> str:
    tags = re.findall(r"<(/?)(?:div|span|section|ul|ol|table|blockquote)\b", markup, re.IGNORECASE)
    depth = 0
    for closing in tags:
        depth = max(0, depth - 1) if closing else depth + 1
        if depth > _MAX_DEPTH:
            raise InputError(f"{source} nests over {_MAX_DEPTH:,} elements. Save it as text")
    tree = LexborHTMLParser(markup)
    for node in reversed(tree.css(_UNSEEN)):
        node.decompose()
    for node in tree.css("br"):
        node.insert_before(" ")
    for node in tree.css("td + td, th + td, th + th, td + th"):
        node.insert_before(" | ")
    for node in tree.css(_BLOCKS):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    text = tree.root.text() if tree.root else ""
    return "\n\n".join(filter(None, (" ".join(block.split()) for block in text.split(_BREAK))))
