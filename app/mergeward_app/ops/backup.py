"""A backup is a .tar.gz of what cannot be fetched again: the store, the credentials, the operator's files.

The store is always a SQLite file in it, so a backup of either database restores to either.
"""

import asyncio
import contextlib
import gzip
import os
import shutil
import sqlite3
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from mergeward_app.config import credentials
from mergeward_app.config.files import LAST_GOOD, names_in
from mergeward_app.config.settings import Settings
from mergeward_app.ops.startup import exclusive_use
from mergeward_app.ops.transfer import copy_store
from mergeward_app.services import make_data_dir
from mergeward_app.store.database import sqlite_file
from mergeward_app.store.migrate import migrate
from mergeward_app.store.opening import opened
from mergeward_app.store.shared_configuration import published
from mergeward_core.base.errors import MergewardError
from mergeward_core.policy.operator import CONFIG_FILES

STORE = "mergeward.db"
KEPT = (*CONFIG_FILES, "checks", "setup.sh", credentials.FILE, LAST_GOOD)


def save(settings: Settings, destination: Path) -> list[str]:
    """Safe beside a running server. The archive appears whole or not at all. Returns what it holds."""
    if destination.exists():
        raise MergewardError(f"{destination} already exists. Name a new file, or a folder.")
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=destination.parent) as scratch:
        stage, draft = Path(scratch, "files"), Path(scratch, "archive")
        stage.mkdir()
        asyncio.run(_snapshot(settings, stage))
        files = dict(_files(stage)) | dict(_operators_files(settings))
        draft.touch(mode=0o600)
        with draft.open("wb") as output:
            with tarfile.open(fileobj=output, mode="w:gz", compresslevel=1, dereference=True) as archive:
                for name, path in sorted(files.items()):
                    archive.add(path, name, filter=_private)
            output.flush()
            os.fsync(output.fileno())
        draft.rename(destination)
    return sorted(files)


def restore(settings: Settings, archive: Path) -> list[str]:
    """It replaces nothing, and changes nothing until the whole archive has been read."""
    make_data_dir(settings)
    database = sqlite_file(settings.database)
    with (
        exclusive_use(settings),
        tempfile.TemporaryDirectory(prefix=".restore-", dir=settings.data_dir) as scratch,
    ):
        names = _unpack(archive, Path(scratch))
        moves = {Path(scratch, name): settings.data_dir / name for name in names if name != STORE}
        taken = [to for at, to in moves.items() if to.exists() and to.read_bytes() != at.read_bytes()]
        if database:  # a log that is left over would be played into the restored file
            taken += filter(Path.exists, (database, database.with_name(f"{database.name}-wal")))
            moves[Path(scratch, STORE)] = database
        if taken:
            listed = ", ".join(map(str, taken))
            raise MergewardError(f"Nothing was restored, as it would replace {listed}. Move that away first.")
        asyncio.run(_load(settings, Path(scratch, STORE)))
        for at, to in moves.items():
            if not to.exists():
                to.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                shutil.move(at, to)
    os.sync()
    return names


async def _snapshot(settings: Settings, stage: Path) -> None:
    async with opened(settings.database) as database:
        if path := sqlite_file(settings.database):
            # One read transaction, which holds up no writer.
            with contextlib.closing(sqlite3.connect(path, timeout=30)) as connection:
                connection.execute("VACUUM INTO ?", [str(stage / STORE)])
            return
        async with opened(f"sqlite:///{stage / STORE}", create=True) as copy:
            await copy_store(database, copy)
        async with database.read() as tx:
            shared = await published(tx)
    # This machine may not be the one that has the operator's files.
    if not any(_files(settings.data_dir, only=(*CONFIG_FILES, "checks"))):
        for folder, sources in ((stage, filter(None, [shared.config])), (stage / "checks", shared.checks)):
            for source in sources:
                folder.mkdir(exist_ok=True)
                (folder / Path(source.path).name).write_bytes(source.content)


async def _load(settings: Settings, store: Path) -> None:
    async with opened(f"sqlite:///{store}") as saved:
        await migrate(saved)
        if not sqlite_file(settings.database):
            async with opened(settings.database) as database:
                await copy_store(saved, database)


def _operators_files(settings: Settings) -> Iterator[tuple[str, Path]]:
    yield from _files(settings.data_dir, only=KEPT)
    key = (
        settings.private_key_file
        and settings.private_key_file.parent.resolve() / settings.private_key_file.name
    )
    if key and key.is_relative_to(settings.data_dir):
        yield key.relative_to(settings.data_dir).as_posix(), key


def _files(folder: Path, only: tuple[str, ...] = (), prefix: str = "") -> Iterator[tuple[str, Path]]:
    for name in names_in(folder):
        if name.startswith(".") or (only and name.lower() not in only):
            continue
        if (folder / name).is_dir():
            yield from _files(folder / name, prefix=f"{prefix}{name}/")
        else:
            yield prefix + name, folder / name


def _private(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """So that secrets stay private under a plain `tar x` too."""
    member.mode = 0o600 | member.mode & 0o100
    return member


def _unpack(path: Path, folder: Path) -> list[str]:
    names = []
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for member in archive:
                name = PurePosixPath(member.name)
                if member.isdir():
                    continue
                content = archive.extractfile(member) if member.isfile() else None
                if not content or name.is_absolute() or ".." in name.parts:
                    raise MergewardError(f"{path} is not a Mergeward backup: it holds {member.name!r}.")
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).touch(mode=_private(member).mode)
                with (folder / name).open("wb") as file:
                    shutil.copyfileobj(content, file)
                names.append(str(name))
            while stream.read(2**20):  # the checksum comes last
                pass
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MergewardError(f"{path} is damaged, or is not a Mergeward backup: {error}.") from None
    if STORE not in names:
        raise MergewardError(f"{path} is not a Mergeward backup: it holds no {STORE}.")
    return names
