"""The GitHub client. No other package uses githubkit."""

from .app import GitHubApp
from .connection import Observer
from .errors import Forbidden, GitHubError, InstallationGone, NotFound, RateLimited, Rejected, Unavailable
from .manifest import RegisteredApp, convert_manifest, registration_url, shipped_manifest
from .models import Account, App, CheckRun, Comment, DeliveryRow, Hook, Installation, Pull, Repo, Side
from .repository import RepositoryApi, workflow_repository
from .users import SignIn, UserApi, signed_in_user

__all__ = [
    "Account",
    "App",
    "CheckRun",
    "Comment",
    "DeliveryRow",
    "Forbidden",
    "GitHubApp",
    "GitHubError",
    "Hook",
    "Installation",
    "InstallationGone",
    "NotFound",
    "Observer",
    "Pull",
    "RateLimited",
    "RegisteredApp",
    "Rejected",
    "Repo",
    "RepositoryApi",
    "Side",
    "SignIn",
    "Unavailable",
    "UserApi",
    "convert_manifest",
    "registration_url",
    "shipped_manifest",
    "signed_in_user",
    "workflow_repository",
]
