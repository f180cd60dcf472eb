import pytest

from mergeward_core.findings.functions import functions_by_line


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("async def load(self):", "load"),
        ("export default async function load(a) {", "load"),
        ("export const load = async (a: A): B => {", "load"),
        ("func (s *Shop) load() error {", "load"),
        ("pub(crate) fn load<T>(a: T) {", "load"),
        ("public static List<A> load(int a) throws Fault {", "load"),
        ("load(a) {\r", "load"),
        ("class Shop:", ""),
        ("if (ready) {", ""),
        ("} else if (ready) {", ""),
        ("useEffect(() => {", ""),
        ("const table = {", ""),
    ],
)
def test_a_declaration_names_the_lines_under_it(header, name):
    assert functions_by_line([header.encode(), b"  body", b"after"]) == [b"", name.encode(), b""]


def test_the_outermost_function_counts_through_blank_lines_and_long_headers():
    code = b"class A:\n def a(\n  x,\n ):\n\n# note\n  def inner():\n   x\n def b():\n  x"
    assert functions_by_line(code.split(b"\n")) == [b"", b"", *[b"a"] * 6, b"", b"b"]
