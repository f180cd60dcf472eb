"""What a client asks of an HTTP proxy."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

_REQUEST_LINE = re.compile(r"([A-Z-]+) ([!-~]+) (HTTP/1\.[01])")
_HOST = re.compile(r"[a-z0-9_.:-]{1,254}")
_HEADER = re.compile(r"([!-9;-~]+):[ \t]*([^\r\n\0]*)")
_NOT_PASSED_ON = ("connection", "host", "keep-alive", "proxy-authorization", "proxy-connection")


@dataclass(frozen=True)
class ProxyRequest:
    method: str
    host: str
    port: int
    target: str  # the path and query
    version: str
    headers: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, head: bytes) -> "ProxyRequest":
        """Raises ValueError."""
        first, *rest = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
        line, headers = _REQUEST_LINE.fullmatch(first), [_HEADER.fullmatch(row) for row in rest]
        if not line or not all(headers):
            raise ValueError("not an HTTP request")
        method, address, version = line.groups()
        url = urlsplit(f"http://{address}" if method == "CONNECT" else address)
        if url.scheme != "http" or not url.hostname or not _HOST.fullmatch(url.hostname):
            raise ValueError("expected CONNECT host:port, or a full http:// address")
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        passed_on = tuple((h[1], h[2]) for h in headers if h and h[1].lower() not in _NOT_PASSED_ON)
        return cls(method, url.hostname, url.port or 80, target, version, passed_on)

    @property
    def tunnel(self) -> bool:
        return self.method == "CONNECT"

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def body_length(self) -> int:
        """Raises ValueError unless the request says in one way where it ends."""
        lengths = [value.strip() for name, value in self.headers if name.lower() == "content-length"] or ["0"]
        chunked = any(name.lower() == "transfer-encoding" for name, _ in self.headers)
        if chunked or len(lengths) > 1 or not lengths[0].isdigit():
            raise ValueError("a body needs one Content-Length")
        return int(lengths[0])

    def for_origin(self) -> bytes:
        return self._head(self.target, ())

    def for_proxy(self, authorization: str) -> bytes:
        extra = (("Proxy-Authorization", authorization),) if authorization else ()
        return self._head(self.authority if self.tunnel else f"http://{self.authority}{self.target}", extra)

    def _head(self, target: str, extra: tuple[tuple[str, str], ...]) -> bytes:
        headers = [("Host", self.authority.removesuffix(":80")), *extra]
        if not self.tunnel:  # a connection that stayed open could be used for another host
            headers += [*self.headers, ("Connection", "close")]
        lines = [f"{self.method} {target} {self.version}", *(f"{name}: {value}" for name, value in headers)]
        return "\r\n".join([*lines, "", ""]).encode("latin-1")
