"""Seeded Python, JavaScript and Go programs that record which of their statements ran, and edits to them.

Each statement, condition and expression body calls `hit` with a number of its own. `hit` returns its last
argument, so the program decides its own branches.
"""

import copy
import itertools
import random
from dataclasses import dataclass, field

# `@` is the call's start. A line that starts with `~` holds nothing of the recorded statement, and BODY and
# OTHER are blocks. FLAG and ITEMS decide whether BODY runs.
PYTHON = {
    "simple": "@)",
    "assignment": "total = @)",
    "call": "@,\n    2,\n~)",
    "minus": "total = (@, 1)\n    - 1)",
    "string": '@, """a\nGAPb""")',
    "lambda": "~list(map(lambda item:\n    @,\n    item), ITEMS))",
    "one-line function": "def NAME(): return @)\n~bool(FLAG) and NAME()",
    "if": "if @, FLAG):\nBODY",
    "if else": "if @, FLAG):\nBODY\n~else:\nOTHER",
    "elif": "~if bool(FLAG):\nOTHER\nelif @, FLAG):\nBODY",
    "loop": "for item in @, ITEMS):\nBODY",
    "function": "~def NAME():\nBODY\n~bool(FLAG) and NAME()",
    "method": "~class NAME:\n~    def run(self):\n    BODY\n~bool(FLAG) and NAME().run()",
    "return": "~def NAME():\n~    if bool(FLAG):\n        return @)\nBODY\n~NAME()",
    "one-line if": "if bool(FLAG): @)",
    "throwing call": "~try:\n~    int('a' if FLAG else '1')\nBODY\n~except ValueError:\nOTHER",
    "handler": "~try:\nBODY\n~except KeyError:\nOTHER",
}
JAVASCRIPT = {
    "simple": "@);",
    "assignment": "const NAME = @);",
    "call": "@,\n    2,\n~);",
    "minus": "const NAME = @, 1)\n    - 1;",
    "string": "@, `a\nGAPb`);",
    "one-line function": "const NAME = () => @);\n~FLAG && NAME();",
    "one-line declaration": "function NAME() { return @); }\n~FLAG && NAME();",
    "arrow": "~const NAME = () =>\n    @,\n    2);\n~FLAG && NAME();",
    "inline callback": "ITEMS.map((item) => @));",
    "callback with a comma": "~ITEMS.map((item) =>\n    @),\n~);",
    "object callback": "~ITEMS.map((item) => ({\n    id: @),\n    item,\n~}));",
    "chain": "~ITEMS\n    .map((item) => @))\n~    .join('');",
    "no braces": "~if (FLAG)\n    @);",
    "else without braces": "~if (FLAG) {\nBODY\n~} else\n    @);",
    "if": "if (@, FLAG)) {\nBODY\n~}",
    "if else": "if (@, FLAG)) {\nBODY\n~} else {\nOTHER\n~}",
    "elif": "~if (FLAG) {\nOTHER\n} else if (@, FLAG)) {\nBODY\n~}",
    "loop": "for (const item of @, ITEMS)) {\nBODY\n~}",
    "switch": "~switch (FLAG) {\n    case true: @); break;\n~    default:\n    BODY\n~}",
    "cases": "~switch (FLAG) {\n~    case false:\n~    break;\n~    case 0:\n    BODY\n~    case true:\n~}",
    "function": "~function NAME() {\nBODY\n~}\n~FLAG && NAME();",
    "method": "~class NAME {\n~    run() {\n    BODY\n~    }\n~}\n~FLAG && new NAME().run();",
    "callback": "~ITEMS.forEach((item) => {\nBODY\n~});",
    "return": "~function NAME() {\n~    if (FLAG)\n        return @);\nBODY\n~}\n~NAME();",
    "handler": "~try {\nBODY\n~} catch (error) {\nOTHER\n~}",
    "one-line if": "if (FLAG) @);",
    "one-line guard": "~function NAME() {\n    if (FLAG) return @);\nBODY\n~}\n~NAME();",
    "one-line loop": "for (const item of ITEMS) @);",
    "throwing call": "~function NAME(bad) {\n~    if (bad) {\n~        throw new Error();\n~    }\n~}\n"
    "~try {\n~    NAME(FLAG);\nBODY\n~} catch (error) {\nOTHER\n~}",
    "throw in a callee": "~function NAMEok(bad) {\n"
    "~    if (bad) throw new Error();\n~}\n~NAMEok(false);\n"
    "~const NAME = (bad) => {\n~    NAMEok(bad);\nBODY\n~};\n~try {\n~    NAME(FLAG);\n~} catch {}",
    "sometimes throws": "~function NAMEok(bad) {\n"
    "~    if (bad) throw new Error();\n~}\n~function NAME(bad) {\n"
    "~    NAMEok(bad);\nBODY\n~}\n~try {\n~    NAME(FLAG);\n~    NAME(true);\n~} catch {}",
    "library throws": "~try {\n~    JSON.parse(FLAG ? '{' : '1');\nBODY\n~} catch (error) {\nOTHER\n~}",
    "library throws in a callee": "~function NAME(text) {\n~    JSON.parse(text);\nBODY\n~}\n"
    "~try {\n~    NAME(FLAG ? '{' : '1');\n~} catch (error) {\n~    hit(0, 0);\n~}",
}
RECOVER = (
    "~    defer func() {\n~        if recover() != nil {\n~            hit(0, 0)\n~        }\n~    }()\n"
)
GO = {
    "simple": "@)",
    "call": "@,\n    2,\n~)",
    "string": "@, `a\nGAPb`)",
    "if": "if @, FLAG) == true {\nBODY\n~}",
    "if else": "if @, FLAG) == true {\nBODY\n~} else {\nOTHER\n~}",
    "loop": "~for range []intITEMS {\nBODY\n~}",
    "callback": "~each([]intITEMS, func() {\nBODY\n~})",
    "one-line if": "if FLAG { @) }",
    "throwing call": "~NAME := func(bad bool) {\n~    if bad {\n~        panic(1)\n~    }\n~}\n"
    f"~func() {{\n{RECOVER}~    NAME(FLAG)\nBODY\n~}}()",
    "throw in a callee": "~NAMEok := func(bad bool) {\n~    if bad { panic(1) }\n~}\n~NAMEok(false)\n"
    "~NAME := func() {\n~    NAMEok(FLAG)\nBODY\n~}\n~func() {\n~    defer func() { recover() }()\n"
    "~    NAME()\n~}()",
    "library throws": f"~func() {{\n{RECOVER}~    mustNot(FLAG)\nBODY\n~}}()",
}
LANGUAGES = {
    "py": (PYTHON, "#", ("False", "True")),
    "js": (JAVASCRIPT, "//", ("false", "true")),
    "go": (GO, "//", ("false", "true")),
}
_NUMBERS = itertools.count(1)


@dataclass
class Part:
    kind: str
    flag: bool
    blocks: dict[str, list["Part"]]
    number: int = field(default_factory=_NUMBERS.__next__)
    value: int = 0
    gap: str = ""  # in its string
    space: str = " "
    comment: bool = False


class Program:
    """`before` and `after` are its texts. `changed` has the kind and the lines of each changed statement."""

    def __init__(self, extension, seed):
        self._templates, self._comment, self._booleans = LANGUAGES[extension]
        self._chance = random.Random(f"{extension} {seed}")
        old = [self._part(2) for _ in range(3)]
        new = copy.deepcopy(old)
        for _ in range(self._chance.randint(1, 4)):
            self._edit(new)
        widths = self._chance.choice([(4, 4), (4, 4), (4, 2), (1, 1) if extension == "py" else (0, 0)])
        self.before, _ = self._render(old, widths[0])
        self.after, self.lines = self._render(new, widths[1])
        was = dict(_meanings(old, ()))
        self.kinds = {part.number: part.kind for block in _blocks(new) for part in block}
        self.after_a_throw = set(_after_a_throw(new))
        self.changed = {n for n, meaning in _meanings(new, ()) if was.get(n) != meaning and n in self.lines}

    def _part(self, depth):
        kinds = [kind for kind, text in self._templates.items() if depth or "BODY" not in text]
        kind = self._chance.choice(kinds)
        names = [name for name in ("BODY", "OTHER") if name in self._templates[kind]]
        blocks = {name: [self._part(depth - 1) for _ in range(self._chance.randint(1, 3))] for name in names}
        return Part(kind, self._chance.random() < 0.5, blocks)

    def _edit(self, program):
        block = self._chance.choice(list(_blocks(program)))
        at = self._chance.randrange(len(block))
        part = block[at]
        match self._chance.choice(
            ["value", "value", "insert", "wrap", "indent", "dedent", "gap", "space", "note"]
        ):
            case "value":
                part.value += 1
            case "insert":
                block.insert(at, self._part(1))
            case "wrap":
                block[at:] = [Part("if", self._chance.random() < 0.5, {"BODY": block[at:]})]
            case "indent" if at and block[at - 1].kind in ("if", "loop"):
                block[at - 1].blocks["BODY"].append(block.pop(at))
            case "dedent" if part.kind in ("if", "loop") and len(part.blocks["BODY"]) > 1:
                block.insert(at + 1, part.blocks["BODY"].pop())
            case "gap" if part.kind == "string":
                part.gap += "\n"
            case "space":
                part.space = ""
            case "note":
                part.comment = True

    def _render(self, program, width):
        is_go = self._templates is GO
        rows, lines = ["package src", "func init() {"] if is_go else [], {}
        for number, text in self._rows(program, 0, width):
            rows.append(text)
            if number:
                lines.setdefault(number, set()).add(len(rows))
        return "".join(f"{row}\n" for row in rows) + "}\n" * is_go, lines

    def _rows(self, block, depth, width):
        for part in block:
            for row in self._templates[part.kind].split("\n"):
                number = None if row.startswith("~") else part.number
                text = row.removeprefix("~").lstrip()
                inner = depth + (len(row.removeprefix("~")) - len(text)) // 4
                if text in part.blocks:
                    yield from self._rows(part.blocks[text], inner + 1, width)
                elif text.startswith("GAP"):
                    yield from ((number, piece) for piece in text.replace("GAP", part.gap).split("\n"))
                else:
                    yield number, " " * width * inner + self._filled(text, part)

    def _filled(self, text, part):
        if part.comment and "@" in text and part.kind != "string":
            text += f"  {self._comment} why"
        text = text.replace("@", f"hit({part.number},{part.space}{part.value}").replace(
            "NAME", f"f{part.number}"
        )
        items = ("{%s}" if self._templates is GO else "[%s]") % ("1" if part.flag else "")
        return text.replace("FLAG", self._booleans[part.flag]).replace("ITEMS", items)


def _blocks(block):
    yield block
    for part in block:
        for inner in part.blocks.values():
            yield from _blocks(inner)


def _after_a_throw(program):
    for block in _blocks(program):
        for part in block:
            if "throw" in part.kind and (part.flag or part.kind == "sometimes throws"):
                yield from (inner.number for each in _blocks(part.blocks["BODY"]) for inner in each)


def _meanings(block, scope):
    """What each statement does, and under which conditions inside its function."""
    for part in block:
        # The statement of these kinds lies in a function of its own.
        yield part.number, (part.value, part.gap, () if part.kind in _IN_A_DEFINITION else scope)
        for name, inner in part.blocks.items():
            yield from _meanings(inner, () if part.kind in _IN_A_DEFINITION else (*scope, part.number, name))


_IN_A_DEFINITION = (
    "function",
    "method",
    "return",
    "one-line function",
    "one-line declaration",
    "one-line guard",
    "throw in a callee",
    "sometimes throws",
    "library throws in a callee",
)
