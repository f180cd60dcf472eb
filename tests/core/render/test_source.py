from mergeward_core.explorer.entries import summed
from mergeward_core.render.listing import file_listing
from mergeward_core.render.source import lines_of, source_part
from tests.support.trees import MemoryTree

TEXT = '\ufeffé = """if one\r\n\r\nor é""" if a else 2\r\nif b:  # c\r\n    d()\r\n'


def part(after=0, limit=9):
    tree, file = MemoryTree({"a.py": TEXT}), summed("a.py", [])._replace(marks="+2+(1/2)-")
    rows = file_listing(tree, "a.py", lines_of(file))
    return source_part(tree, "a.py", rows, rows[after : after + limit])


def test_a_string_keeps_its_colour_over_several_lines():
    coloured = [[(row.text[start:end], kind) for start, end, kind in row.tokens] for row in part().rows]
    assert coloured[0] == [('"""if one', "string")]
    assert coloured[2] == [('or é"""', "string"), ("if", "keyword"), ("else", "keyword"), ("2", "number")]
    assert coloured[3] == [("if", "keyword"), ("# c", "comment")]


def test_a_part_has_the_stored_marks_and_the_whole_file_s_length():
    found = part(after=2, limit=2)
    rows = [(row.number, row.mark, row.branches) for row in found.rows]
    assert (rows, found.length) == ([(3, "", ""), (4, "partial", "1 of 2 branches")], 5)
