"""Questions and snippets as HTML, each token marked by its share of the pooled vector."""

from collections.abc import Sequence
from html import escape
from typing import Any

from bpca.draw.charts import faded
from bpca.labs.code_search.search import Hit, Reading
from bpca.labs.code_search.tokens import LONGEST, tokenise


def marked(reading: Reading, colour: str) -> str:
    """The text, escaped. A word's best occurrence is marked by the whole word's share."""
    words, totals = tokenise(reading.text), reading.totals()
    peaks = dict(sorted(zip(words, reading.shares, strict=True)))
    parts, done, top = [], 0, max(totals.values(), default=0)
    tokens = zip(words, reading.spans, reading.shares, reading.known, strict=True)
    for word, (start, end), share, known in tokens:
        strength = share and share / peaks[word] * totals[word] / top
        style = f'style="background:{faded(colour, 0.7 * strength**1.5)}"'
        typed = escape(reading.text[start:end])
        mark = f'<mark {style} title="{totals[word]:.1%}">{typed}</mark>'
        parts += [escape(reading.text[done:start]), mark if known else f"<s>{typed}</s>"]
        done = end
    rest = escape(reading.text[done:])
    unread = f'<span class="bp-unread" title="Past the {LONGEST} tokens read">{rest}</span>'
    return "".join(parts) + (unread if len(words) == LONGEST else rest)


def leaders(reading: Reading) -> str:
    """The three words with the largest shares, as plain text."""
    first = list(reading.totals().items())[:3]
    return ", ".join(f"{word} {share:.0%}" for word, share in first if share)


def match(cosine: float | None, keywords: Sequence[str]) -> str:
    """Why a snippet is listed."""
    return f"by keyword: {', '.join(keywords)}" if keywords else f"cosine {cosine:.2f}"


def answers_html(question: Reading, hits: Sequence[Hit], colour: str) -> str:
    """The question as the model read it, and a card for each snippet."""
    cards = []
    for rank, hit in enumerate(hits, 1):
        own = "<b>This question's own answer.</b> " * (hit.pair.question == question.text)
        use = "Held out" if hit.held_out else "Trained on"
        cards.append(
            f"<li><header><b>{rank}. {escape(hit.pair.origin)}</b>"
            f"<span>{escape(match(hit.cosine, hit.keywords))}</span></header>"
            f'<pre tabindex="0">{marked(hit.code, colour)}</pre>'
            f"<p>Largest shares: {escape(leaders(hit.code))}</p>"
            f'<p class="bp-note">{own}{use}: {escape(hit.pair.question[:300])}</p></li>'
        )
    return (
        f'<div class="bp-answers"><p class="bp-asked"><span>{marked(question, colour)}</span>'
        f'<small class="bp-note">{escape(leaders(question))}</small></p>'
        f"<ol>{''.join(cards)}</ol></div>"
    )


def answer_rows(question: str, hits: Sequence[Hit]) -> list[dict[str, Any]]:
    """The ranking, for a file."""
    return [
        {"asked": question, "rank": rank, "cosine": hit.cosine, **hit.pair._asdict()}
        | {"held_out": hit.held_out, "largest_shares": leaders(hit.code)}
        | {"keywords": " ".join(hit.keywords)}
        for rank, hit in enumerate(hits, 1)
    ]
