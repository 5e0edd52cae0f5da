"""Prints the lower bounds in pyproject.toml as pins: those needed to `build`, or to `run`."""

import sys
import tomllib
from pathlib import Path


def main() -> None:
    settings = tomllib.loads((Path(__file__).resolve().parents[1] / "pyproject.toml").read_text())
    project = settings["project"]
    extras = [need for extra in project["optional-dependencies"].values() for need in extra]
    needs = {"build": settings["build-system"]["requires"], "run": project["dependencies"] + extras}
    for need in needs[sys.argv[1]]:
        print(need.replace(">=", "=="))


if __name__ == "__main__":
    main()
