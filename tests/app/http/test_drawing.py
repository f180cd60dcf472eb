"""Source lines, charts and lists."""

import html
import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mergeward_app.html.chart import Chart, Point
from mergeward_app.html.highlight import highlighted
from mergeward_app.html.templating import with_code
from mergeward_app.html.treemap import MOST_TILES, tiles_of
from mergeward_app.http.paging import page_of
from mergeward_core.coverage.result import Ratio
from mergeward_core.explorer.entries import summed
from mergeward_core.render.listing import Row
from mergeward_core.render.tokens import tokens_of


def drawn(line, path):
    return highlighted(Row(1, line, tokens=tokens_of(line, path)))


@given(st.text("<>&\"'`\\/#* if1"), st.sampled_from(["a.py", "a.js"]))
def test_colouring_a_line_changes_none_of_its_text(line, path):
    bare = re.sub(r'<span class="\w+">|</span>', "", drawn(line, path))
    assert "<" not in bare
    assert html.unescape(bare) == line


def test_a_comment_is_told_by_the_files_language():
    assert '"comment"' not in drawn("a // 2", "a.py") + drawn('get("http://a")', "a.js")
    assert drawn("a // 2", "a.js") == 'a <span class="comment">// 2</span>'


def test_characters_that_reorder_source_are_made_visible():
    assert drawn("a\u202eb", "a.py") == "a&lt;U+202E&gt;b"


def test_backquotes_make_code_and_nothing_else_makes_markup():
    assert with_code("Set `<a>` <b>") == "Set <code>&lt;a&gt;</code> &lt;b&gt;"


@given(st.lists(st.integers(0, 997), min_size=1))
def test_every_point_lies_on_the_plot_and_more_coverage_is_never_lower(covered):
    chart = Chart([Point(Ratio(lines, 997), "", 0, 0) for lines in covered])
    assert all(0 <= x <= 100 and 0 <= y <= 100 for x, y in chart.places)
    heights = [y for _, (_, y) in sorted(zip(covered, chart.places, strict=True))]
    assert heights == sorted(heights, reverse=True)


@given(st.lists(st.integers(1, 9) | st.integers(1, 2_000_000), min_size=1, max_size=70))
def test_a_treemap_s_tiles_share_the_plot_by_their_lines_and_never_overlap(sizes):
    tiles = tiles_of([summed(str(place), [])._replace(total=size) for place, size in enumerate(sizes)])
    assert len(tiles) <= MOST_TILES
    assert sum(tile.merged or 1 for tile in tiles) == len(sizes)
    for tile in tiles:
        assert tile.width * tile.height == pytest.approx(10_000 * tile.entry.total / sum(sizes), abs=1.1)
        assert max(tile.x + tile.width, tile.y + tile.height) < 100.02
    for a, b in combinations(tiles, 2):
        across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
        down = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
        assert min(across, down) < 0.02


def test_a_list_goes_on_only_where_there_is_another_row():
    assert page_of("ab", 2, str).after is None
    assert (page_of("abc", 2, str).content, page_of("abc", 2, str).after) == ("ab", "b")
