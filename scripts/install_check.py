"""Installs each wheel, sdist or URL given into a new environment, and runs the demo there."""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def check(source: str, folder: Path) -> None:
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv" / "bin" / "python"

    def run(*command: str | Path) -> None:
        # Nothing of the checkout's environments may be found, not even a build tool.
        subprocess.run(command, cwd=folder, env=clean_environment(), check=True)

    def install(*requirements: str) -> None:
        run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", *requirements)

    install(f"kmeans-core[image] @ {source}")
    run(python, "-I", ROOT / "examples" / "demo.py")
    if source.endswith(".whl"):
        install("--group", f"{ROOT}/pyproject.toml:wheel-test")
        run(python, "-I", "-m", "pytest", ROOT / "tests" / "portability" / "wheel_checks.py")


def clean_environment() -> dict[str, str]:
    folders = [path for path in os.get_exec_path() if not Path(path).is_relative_to(ROOT)]
    return os.environ | {"PATH": os.pathsep.join(folders), "PYTHONPATH": ""}


def main() -> None:
    for source in sys.argv[1:]:
        print(f"\n== {source}, on Python {sys.version.split()[0]}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            check(source if "://" in source else Path(source).resolve().as_uri(), Path(folder))


if __name__ == "__main__":
    main()
