"""Points each package manager at the workdir's cache."""

from mergeward_checks.workdir import Workdir

_FOLDERS = {
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_INSTALL_DIR": "python",
    "PIP_CACHE_DIR": "pip",
    "POETRY_CACHE_DIR": "poetry",
    "PIPENV_CACHE_DIR": "pipenv",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-berry",
    "COREPACK_HOME": "corepack",
    "GOMODCACHE": "go-modules",
    "GOCACHE": "go-build",
    "CARGO_HOME": "cargo",
    "MAVEN_USER_HOME": "maven",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
}


def cache_variables(workdir: Workdir) -> dict[str, str]:
    variables = {name: f"{workdir.cache}/{folder}" for name, folder in _FOLDERS.items()}
    return variables | {
        "UV_LINK_MODE": "copy"
    }  # with links, a test that edits a package would edit the cache
