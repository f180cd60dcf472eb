"""Check Runs, and GitHub's limits on what is written to them."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from mergeward_demo.fake_github.accounts import FakeAccount, new_id
from mergeward_demo.fake_github.wire import Json, Violation, timestamp

if TYPE_CHECKING:
    from mergeward_demo.fake_github.repository import FakeRepository


def _bytes_at_most(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        if len(text.encode()) > limit:
            raise ValueError(f"is over {limit} bytes")
        return text

    return AfterValidator(check)


Label = Annotated[str, _bytes_at_most(255)]
LongText = Annotated[str, _bytes_at_most(65535)]
Conclusion = Literal["success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class AnnotationBody(Body):
    path: str = Field(min_length=1)
    start_line: int = Field(ge=1)
    end_line: int = Field(ge=1)
    annotation_level: Literal["notice", "warning", "failure"]
    message: LongText = Field(min_length=1)
    title: str = Field("", max_length=255)


class ActionBody(Body):
    label: str = Field(max_length=20)
    description: str = Field(max_length=40)
    identifier: str = Field(max_length=20)


class OutputBody(Body):
    title: Label
    summary: LongText
    text: LongText = ""
    annotations: tuple[AnnotationBody, ...] = Field((), max_length=50)


class CheckRunBody(Body):
    name: Label = ""
    head_sha: str = ""
    external_id: Label = ""
    details_url: str = Field("", pattern="^https?://")
    status: Literal["queued", "in_progress", "completed"] | None = None
    conclusion: Conclusion | None = None
    started_at: str = ""
    completed_at: str = ""
    output: OutputBody | None = None
    actions: tuple[ActionBody, ...] | None = Field(None, max_length=3)


@dataclass(eq=False)
class FakeCheckRun:
    repo: "FakeRepository" = field(repr=False)
    author: FakeAccount = field(repr=False)
    name: str
    head_sha: str
    external_id: str = ""
    details_url: str = ""
    status: str = "queued"
    conclusion: str | None = None
    completed_at: float | None = None
    title: str = ""
    summary: str = ""
    text: str = ""
    annotations: list[AnnotationBody] = field(default_factory=list)
    actions: tuple[ActionBody, ...] = ()
    id: int = field(default_factory=new_id)

    def apply(self, write: CheckRunBody) -> None:
        self._check(write)
        self.name = write.name or self.name
        self.external_id = write.external_id or self.external_id
        self.details_url = write.details_url or self.details_url
        if output := write.output:
            self.title, self.summary, self.text = output.title, output.summary, output.text
            self.annotations += output.annotations
        if write.actions is not None:
            self.actions = write.actions
        if write.conclusion:
            self.completed_at = time.time()
        # Last, so that a test which sees the run completed sees all of it.
        self.conclusion = write.conclusion or self.conclusion
        self.status = "completed" if write.conclusion else write.status or self.status

    def _check(self, write: CheckRunBody) -> None:
        if not write.conclusion and (write.status == "completed" or write.completed_at):
            raise Violation("A completed run needs a conclusion")
        if not write.conclusion and write.status and self.status == "completed":
            raise Violation(f"A completed run cannot go back to {write.status}")
        if write.output and any(note.end_line < note.start_line for note in write.output.annotations):
            raise Violation("An annotation ends before it starts")

    def rerun(self, *, sender: str = "developer") -> None:
        self.emit("rerequested", sender)

    def click(self, identifier: str | None = None, *, sender: str = "maintainer") -> None:
        """Presses a button, by default the first."""
        shown = [action.identifier for action in self.actions if self.status == "completed"]
        if not shown or (identifier and identifier not in shown):
            raise LookupError(f"{self.name} has no such button; it shows {shown}")
        self.emit("requested_action", sender, requested_action={"identifier": identifier or shown[0]})

    def emit(self, action: str, sender: str, **extra: Json) -> None:
        suite = self.repo.suite(self.head_sha)
        run = self.json() | {
            "check_suite": suite,
            "app": suite["app"],
            "pull_requests": suite["pull_requests"],
        }
        self.repo.emit("check_run", {"action": action, "check_run": run, **extra}, sender)

    def json(self) -> Json:
        output = {"title": self.title, "summary": self.summary, "text": self.text}
        return {
            "id": self.id,
            "name": self.name,
            "head_sha": self.head_sha,
            "external_id": self.external_id,
            "details_url": self.details_url or self.repo.github.url,  # by default, the App's home page
            "html_url": f"{self.repo.html_url}/runs/{self.id}",
            "status": self.status,
            "conclusion": self.conclusion,
            "completed_at": timestamp(self.completed_at) if self.completed_at else None,
            "output": output | {"annotations_count": len(self.annotations)},
        }
