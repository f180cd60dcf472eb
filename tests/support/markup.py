"""Reads Markdown as GitHub would, to see what a reader gets."""

import re

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("gfm-like")
_PARSER.linkify.set({"fuzzy_link": False})  # GitHub links "www." and schemes, never a bare "cart.py"
# What GitHub acts on in text, after parsing.
_LIVE = re.compile(r"@\w|#\d|www\.|://|:\w+:|\$")


def tokens(markdown):
    return [each for block in _PARSER.parse(markdown) for each in (block.children or [block])]


def shape(markdown):
    """The structure, and every tag, whatever the words are."""
    found = [each for each in tokens(markdown) if each.type not in ("text", "code_inline", "inline")]
    return [each.content if each.type.startswith("html") else each.type for each in found]


def words(markdown):
    return "".join(each.content for each in tokens(markdown) if each.type in ("text", "code_inline"))


def live_words(markdown):
    return [each.content for each in tokens(markdown) if each.type == "text" and _LIVE.search(each.content)]


def links(markdown):
    return [each.attrs["href"] for each in tokens(markdown) if each.type == "link_open"]


def fences(markdown):
    return [each.content for each in tokens(markdown) if each.type == "fence"]
