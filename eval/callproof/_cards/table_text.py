"""A card's results in Markdown: a row for each file, and a column for each suite.

`verify` writes this again and compares it. So a change to the text needs a new layout number.
"""

import hashlib
from collections import defaultdict

from callproof._cards.claims import Claim
from callproof._cards.model_index import transcripts_url
from callproof._json_data import dumps_line
from callproof._model.metrics import Metric
from callproof._text import markdown, size_text

_Row = dict[str, Claim]  # by the title of its column


def row_key(claim: Claim) -> str:
    """The same for one file in one set-up, whichever cases it ran."""
    file = claim.weights_sha256 or _name(claim)
    return hashlib.sha256(dumps_line([file, _setup(claim)]).encode()).hexdigest()[:12]


def table_text(claims: list[Claim], reference_key: str | None, subject: str) -> str:
    rows = _rows(claims)
    columns = sorted({title for row in rows for title in row})
    firsts = [next(iter(row.values())) for row in rows]
    named = (at for at, claim in enumerate(firsts) if row_key(claim) == reference_key)
    top = next(named, 0 if len(rows) > 1 and firsts[0].weights_bytes else None)
    setups = [_setup(claim) for claim in firsts]
    has_sizes, has_setups = any(c.weights_bytes for c in firsts), len(set(setups)) > 1
    lines = [["Model", *["Size"] * has_sizes, *["Set-up"] * has_setups, *map(markdown, columns)]]
    lines.append(["---", *["--:"] * has_sizes, *["---"] * (has_setups + len(columns))])
    for at, (row, first) in enumerate(zip(rows, firsts, strict=True)):
        against = {} if top in (None, at) else rows[top or 0]
        size = size_text(first.weights_bytes) if first.weights_bytes else ""
        cells = [_cell(row[title], against.get(title)) if title in row else "" for title in columns]
        name = markdown(_name(first)) + (" (reference)" if at == top else "")
        lines.append([name, *[size] * has_sizes, *[markdown(setups[at])] * has_setups, *cells])
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    shared_setup = "" if has_setups or not setups else setups[0]
    notes = _meaning(claims, top is not None and len(rows) > 1, shared_setup)
    return "\n\n".join(["## Evaluation results", table, notes, _how_to_check(claims, subject)])


def _rows(claims: list[Claim]) -> list[_Row]:
    """The largest file first. No order depends on the metadata's, which other tools regroup."""
    by_key: defaultdict[str, list[_Row]] = defaultdict(list)
    for claim in sorted(claims, key=lambda c: (-(c.weights_bytes or 0), c.label, str(c.run_id))):
        own, title = by_key[row_key(claim)], _title(claim)
        if not own or title in own[-1]:  # two set-ups that differ in what no label shows
            own.append({})
        own[-1][title] = claim
    return [row for own in by_key.values() for row in own]


def _name(claim: Claim) -> str:
    quantization = claim.server.quantization
    is_named = not quantization or quantization.lower() in claim.model.lower()
    return claim.model if is_named else f"{claim.model} {quantization}"


def _setup(claim: Claim) -> str:
    label, quantization = claim.setup_label, claim.server.quantization
    return label.removeprefix(quantization or "").removeprefix(", ")


def _title(claim: Claim) -> str:
    """A pass rate of tool calls needs no name."""
    measure = claim.kind.measures(claim.dataset)[0]
    is_plain = claim.kind.offers_tools and not claim.judge
    return claim.dataset_label if is_plain else f"{claim.dataset_label}: {measure.name}"


def _metrics(claim: Claim) -> tuple[Metric | None, Metric | None]:
    """The headline, and the shim's."""
    by_type, measures = {m.type: m for m in claim.metrics}, claim.kind.measures(claim.dataset)
    shim = next((by_type.get(m.type) for m in measures if m.side == "shim"), None)
    return by_type.get(measures[0].type), shim


def _cell(claim: Claim, reference: Claim | None) -> str:
    headline, shim = _metrics(claim)
    parts = [_figure(headline)] if headline else []
    if headline and reference and reference.dataset.digest == claim.dataset.digest:
        theirs = _metrics(reference)[0]
        parts += [f"{100 * (headline.value - theirs.value):+.1f}"] if theirs else []
    if shim and (not headline or f"{shim.value:.1%}" != f"{headline.value:.1%}"):
        parts.append(f"shim {_figure(shim)}")
    return ", ".join(parts)


def _figure(metric: Metric) -> str:
    passed, total = (metric.details.get(name) for name in ("passed", "total"))
    counts = f"{passed}/{total} " if isinstance(passed, int) and isinstance(total, int) else ""
    ends = metric.stated_interval
    return f"{counts}**{metric.value:.1%}**" + (
        f" ({100 * ends[0]:.0f} to {100 * ends[1]:.0f})" if ends else ""
    )


def _meaning(claims: list[Claim], has_reference: bool, setup: str) -> str:
    words = "Each figure gives the cases passed, their share and its 95% interval"
    words += ", and then the difference from the reference in points." if has_reference else "."
    if any("shim " in _cell(claim, None) for claim in claims):
        words += (
            " The first counts the calls that a client gets, and shim those that the model wrote."
        )
    return f"{words} Set-up: {markdown(setup)}." if setup else words


def _how_to_check(claims: list[Claim], subject: str) -> str:
    links = {transcripts_url(c.transcripts): c.transcripts["repo"] for c in claims if c.transcripts}
    listed = ", ".join(f"[{markdown(links[url])}]({url})" for url in sorted(links))
    stored = f"the transcripts in {listed}" if links else "the transcripts, which are not published"
    return (
        f"`callproof verify {subject}` regrades {stored}. "
        f"`callproof reproduce {subject} --base-url URL` runs the cases again on your own server."
    )


def first_layout(claims: list[Claim]) -> str:
    """The table of card format 1, with a row for each metric. It is only compared now."""
    rows = [["Dataset", "Set-up", "Measure", "Result", "95% interval", "Transcripts"], ["---"] * 6]
    for claim in claims:
        setup, link = ", ".join(filter(None, (claim.model, claim.setup_label))), claim.transcripts
        source = f"[{markdown(link['repo'])}]({transcripts_url(link)})" if link else ""
        for metric in claim.metrics:
            ends = " to ".join(f"{end:.1%}" for end in metric.stated_interval or ())
            words = map(markdown, (claim.dataset_label, setup, metric.name))
            rows.append([*words, f"{metric.value:.1%}", ends, source])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
