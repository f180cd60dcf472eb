"""The schema, a module for each subject. Importing this package completes `metadata`.

A change here needs a revision in store/migrations/versions/.
"""

from mergeward_app.store.tables import fleet, inbox, repositories, runs, uploads, web

__all__ = ["fleet", "inbox", "repositories", "runs", "uploads", "web"]
