"""A tree held in memory, for tests of the core."""


class MemoryTree:
    def __init__(self, files, sha="0" * 40):
        self.files = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
        self.paths, self.sha = self.files.keys(), sha

    def read(self, path):
        return self.files[path]
