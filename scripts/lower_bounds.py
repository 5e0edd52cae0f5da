"""Prints the lower bounds in pyproject.toml as pins: those needed to `build`, or to `run`."""

import sys
import tomllib
from pathlib import Path


def main() -> None:
    settings = tomllib.loads((Path(__file__).resolve().parents[1] / "pyproject.toml").read_text())
    project = settings["project"]
    extras = [
        requirement for extra in project["optional-dependencies"].values() for requirement in extra
    ]
    requirements = {
        "build": settings["build-system"]["requires"],
        "run": project["dependencies"] + extras,
    }
    for requirement in requirements[sys.argv[1]]:
        print(requirement.replace(">=", "=="))


if __name__ == "__main__":
    main()
