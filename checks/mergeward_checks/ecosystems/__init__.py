"""The ecosystems whose tests are found and run with no configuration."""

from mergeward_checks.ecosystems.dotnet import DotNet
from mergeward_checks.ecosystems.go import Go
from mergeward_checks.ecosystems.gradle import Gradle
from mergeward_checks.ecosystems.javascript import JavaScript
from mergeward_checks.ecosystems.maven import Maven
from mergeward_checks.ecosystems.protocol import Ecosystem
from mergeward_checks.ecosystems.python import Python
from mergeward_checks.ecosystems.rust import Rust

# They run in this order. .NET is last, as its Sonar scan must be told of the other reports before its build.
ECOSYSTEMS: dict[str, type[Ecosystem]] = {
    "python": Python,
    "javascript": JavaScript,
    "go": Go,
    "rust": Rust,
    "maven": Maven,
    "gradle": Gradle,
    "dotnet": DotNet,
}
