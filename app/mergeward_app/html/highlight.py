"""Draws a line of source with the colours that its gate found."""

from markupsafe import Markup, escape

from mergeward_core.render.listing import Row

# Control codes, and those that reorder the text around them so that code looks like what it is not.
_UNSEEN = (*range(0x09), *range(0x0A, 0x20), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
_VISIBLE = {code: f"<U+{code:04X}>" for code in _UNSEEN}


def highlighted(row: Row) -> Markup:
    parts, position = [], 0
    for start, end, kind in row.tokens:
        if position <= start < end:
            before, token = _shown(row.text[position:start]), _shown(row.text[start:end])
            parts.append(f'{before}<span class="{escape(kind)}">{token}</span>')
            position = end
    branches = Markup('<span class="branches">{}</span>').format(row.branches) if row.branches else ""
    return Markup("".join(parts)) + _shown(row.text[position:]) + branches


def _shown(text: str) -> Markup:
    return escape(text.translate(_VISIBLE))
