"""The few fields that we read from webhook payloads and API replies.

githubkit's own models refuse a payload that lacks any field that they know, and take seconds to load.
"""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

# GitHub often says that something has happened by giving the time of it.
Happened = Annotated[bool, BeforeValidator(bool)]


class Model(BaseModel):
    # Input stays out of errors because some replies hold tokens and keys.
    model_config = ConfigDict(frozen=True, populate_by_name=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data


class Account(Model):
    login: str = Field("", validation_alias=AliasChoices("login", "slug"))  # an enterprise has a slug
    id: int = 0
    type: str = ""


class Repo(Model):
    """Installation events carry only the id, the names and `private`."""

    id: int
    name: str = ""
    full_name: str = ""
    owner: Account = Account()
    private: bool = True
    archived: bool = False
    default_branch: str = ""
    clone_url: str = ""
    html_url: str = ""
    pushed_at: datetime | None = None


class Side(Model):
    ref: str
    sha: str
    repo: Repo | None = None  # None once a fork is deleted


class Pull(Model):
    number: int
    state: str = "open"
    title: str = ""
    draft: bool = False
    merged: Happened = Field(False, validation_alias=AliasChoices("merged", "merged_at"))
    user: Account = Account()
    head: Side
    base: Side
    updated_at: datetime | None = None
    html_url: str = ""

    @property
    def is_fork(self) -> bool:
        """Whether the head lives elsewhere. `repo.fork` cannot tell, as the base may be a fork too."""
        return self.head.repo is None or self.base.repo is None or self.head.repo.id != self.base.repo.id


class Installation(Model):
    """Most events carry only the id."""

    id: int
    account: Account = Account()
    suspended: Happened = Field(False, validation_alias="suspended_at")
    permissions: dict[str, str] = {}


class App(Model):
    id: int
    slug: str = ""
    name: str = ""
    owner: Account = Account()
    permissions: dict[str, str] = {}
    events: tuple[str, ...] = ()
    html_url: str = ""
    client_id: str = ""

    @property
    def bot_login(self) -> str:
        return f"{self.slug}[bot]"


class CheckRun(Model):
    id: int
    name: str = ""
    head_sha: str = ""
    status: str = ""
    conclusion: str | None = None
    completed_at: datetime | None = None
    external_id: str = ""
    annotations_count: int = Field(0, validation_alias=AliasPath("output", "annotations_count"))
    html_url: str = ""


class Comment(Model):
    id: int
    body: str = ""
    user: Account = Account()
    html_url: str = ""


class DeliveryRow(Model):
    """One attempt at a delivery. Redeliveries share the `guid`."""

    id: int
    guid: str
    delivered_at: datetime
    status_code: int = 0
    event: str
    action: str | None = None
    redelivery: bool = False
    installation_id: int | None = None
    repository_id: int | None = None

    @property
    def arrived(self) -> bool:
        return 200 <= self.status_code < 300


class Hook(Model):
    """Where GitHub sends the App's webhooks."""

    url: str = ""
    content_type: str = ""
