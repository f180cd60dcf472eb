"""People who use the pages without a browser, and ways to read what they get."""

import html
import re

import httpx
from sqlalchemy import create_engine, make_url, text


def words(page):
    """What a person reads, with each picture's label in its place."""
    labelled = re.sub(r'<[^>]*role="img" aria-label="([^"]*)"[^>]*>[^<]*', r" [\1] ", page.text)
    spaced = re.sub(r"</?(?:t[hd]|p|div|d[td]|strong)\b[^>]*>", " ", labelled)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())


def links(page):
    return [html.unescape(url) for url in re.findall(r'<a [^>]*href="([^"]*)"', page.text)]


class Visitor(httpx.Client):
    def __init__(self, world):
        super().__init__(base_url=world.url, follow_redirects=True, trust_env=False, timeout=60)
        self.world = world

    def press(self, page, label, follow=True, **typed):
        """Submits the form that has this button."""
        for action, form in re.findall(r'(?s)<form [^>]*action="([^"]*)"[^>]*>(.*?)</form>', page.text):
            if button := re.search(f"<button[^>]*>{re.escape(label)}<", form):
                inputs = " ".join([*re.findall("<input[^>]*>", form), button[0]])
                given = {k: html.unescape(v) for k, v in re.findall(r'name="(\w+)" value="([^"]*)"', inputs)}
                return self.post(
                    page.url.join(html.unescape(action)), data=given | typed, follow_redirects=follow
                )
        raise LookupError(f"No button {label!r} in: {words(page)}")

    def sign_in(self, login):
        return self.press(self.get("/sign-in/github"), f"Authorize as {login}")

    def sign_in_with_token(self):
        return self.press(self.get("/sign-in"), "Sign in as an operator", token=self.world.server.api_token)

    def read(self, path):
        page = self.get(path)
        assert (page.status_code, page.history) == (200, []), words(page)
        return words(page)

    @property
    def csrf(self):
        return re.search(r'name="csrf" value="(\w+)"', self.get("/").text)[1]


def setup_link(world):
    return world.until(lambda: re.findall(r"http\S+/setup\?token=\S+", world.server.log))[-1]


def execute(world, statement):
    """In the server's database, mostly to make time pass."""
    url = make_url(world.server.settings.get("database_url") or f"sqlite:///{world.data_dir}/mergeward.db")
    engine = create_engine(url.set(drivername=url.drivername.replace("postgresql", "postgresql+psycopg")))
    try:
        with engine.begin() as connection:
            result = connection.execute(text(statement))
            return result.all() if result.returns_rows else None
    finally:
        engine.dispose()
