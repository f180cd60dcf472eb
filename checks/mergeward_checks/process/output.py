"""A command's output: masked, passed on as it comes, and never held whole."""

import codecs
from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO

from mergeward_core.base.masking import Masker

KEPT_BYTES = 64 * 1024


class Output:
    def __init__(self, secrets: Iterable[str], listener: Callable[[str], None] | None) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._masker = Masker(secrets)
        self._listener = listener
        self._tail = b""
        self.truncated = False

    def write(self, chunk: bytes) -> None:
        self._keep(self._masker.feed(self._decoder.decode(chunk)))

    def finish(self) -> str:
        """The end of the output."""
        self._keep(self._masker.feed(self._decoder.decode(b"", final=True)) + self._masker.finish())
        return self._tail.decode(errors="ignore")  # the cut may have split a character

    def _keep(self, text: str) -> None:
        if text and self._listener:
            self._listener(text)
        tail = self._tail + text.encode()
        self.truncated |= len(tail) > KEPT_BYTES
        self._tail = tail[-KEPT_BYTES:]


class CopiedOutput:
    """Output that another process reads. That one does not know the secrets, so they are masked here."""

    truncated = False

    def __init__(self, target: BinaryIO, secrets: Sequence[str]) -> None:
        self._target = target
        self._masked = Output(secrets, lambda text: self._send(text.encode())) if secrets else None
        self.write = self._masked.write if self._masked else self._send

    def finish(self) -> str:
        if self._masked:
            self._masked.finish()
        return ""

    def _send(self, chunk: bytes) -> None:
        self._target.write(chunk)
        self._target.flush()
