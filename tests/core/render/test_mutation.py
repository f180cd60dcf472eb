from mergeward_core.base.errors import Problem
from mergeward_core.mutation.result import MutationResult, Trial
from mergeward_core.render.comment import render_comment
from mergeward_core.render.mutation import mutation_report
from mergeward_core.verdict import Subject, Verdict

SUBJECT = Subject("pull_request", "https://github.example/acme/shop", "a" * 40)


def trial(line, fate, before="a > b", **more):
    return Trial("cart.py", line, "boundary", "`>` becomes `>=`", before, "a >= b", fate, **more)


def test_the_comment_has_three_survivors_and_the_check_all_of_them():
    result = MutationResult(tuple(trial(line, "survived") for line in range(1, 6)), possible=40)
    comment, report = render_comment(Verdict(), SUBJECT, mutation=result), mutation_report(result, SUBJECT)
    assert (comment.count("```diff"), "has 2 more" in comment) == (3, True)
    assert (report.summary.count("```diff"), len(report.annotations)) == (5, 5)
    assert report.title == "No test notices 5 faults (5 of 40 possible faults tried)"


def test_without_survivors_the_comment_stays_as_it_was():
    result = MutationResult((trial(1, "caught"),), 1)
    assert render_comment(Verdict(), SUBJECT, mutation=result) == render_comment(Verdict(), SUBJECT)


def test_it_is_green_only_where_something_was_tried_and_all_of_that_was_caught():
    def conclusion(*fates, problem=None):
        result = MutationResult(tuple(trial(1, fate) for fate in fates), 3, problem=problem)
        return mutation_report(result, SUBJECT).conclusion

    assert (conclusion("caught", "not_tried"), conclusion("caught", "unconfirmed")) == ("success", "neutral")
    assert {conclusion("not_tried"), conclusion("caught", problem=Problem("No control"))} == {"neutral"}


def test_a_mutant_that_seems_equivalent_is_listed_and_neither_shown_nor_counted_as_caught():
    result = MutationResult((trial(1, "caught"), trial(2, "equivalent")), 2)
    report = mutation_report(result, SUBJECT)
    assert (report.conclusion, report.annotations) == ("neutral", ())
    assert report.title.startswith("No test catches 1 fault that probably cannot change a result")
    assert "probably equal to the original" in report.summary
    assert render_comment(Verdict(), SUBJECT, mutation=result) == render_comment(Verdict(), SUBJECT)


def test_source_and_names_stay_text():
    survivor = trial(1, "survived", "a > '```' + b", tests=("`@all` <img>",), test_count=1)
    comment = render_comment(Verdict(), SUBJECT, mutation=MutationResult((survivor,), 1))
    assert "````diff\n- a > '```' + b\n" in comment
    assert "Run by `'@all' <img>`" in comment
