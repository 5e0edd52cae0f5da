"""Builds the C driver in several ways, and checks that all give the same bits, emulated or not."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NATIVE = platform.machine()
FOREIGN = "aarch64" if NATIVE == "x86_64" else "x86_64"

# Each build's compiler and meson options.
BUILDS = {
    "gcc": ("gcc", ["-Dopenmp=enabled"]),
    "clang": ("clang", ["-Dopenmp=enabled"]),
    "no-openmp": ("gcc", ["-Dopenmp=disabled"]),
    FOREIGN: ("gcc", ["-Dopenmp=enabled", f"--cross-file={ROOT}/tests/portability/{FOREIGN}.ini"]),
}

# The processors to emulate, and the SIMD levels that must be detected on each.
PROCESSORS = {
    "x86_64": {"Nehalem": "baseline", "SandyBridge": "baseline", "Haswell": "baseline avx2"},
    "aarch64": {"cortex-a53": "baseline", "neoverse-n1": "baseline neondot"},
}

DEBIAN_PACKAGES = {
    "clang": ["clang", "libomp-dev"],
    f"qemu-{FOREIGN}": ["qemu-user"],
    f"{FOREIGN}-linux-gnu-gcc": [
        f"crossbuild-essential-{'arm64' if NATIVE == 'x86_64' else 'amd64'}"
    ],
}


def install_missing_tools() -> None:
    missing = [
        name for tool, names in DEBIAN_PACKAGES.items() if not shutil.which(tool) for name in names
    ]
    if not missing:
        return
    if not shutil.which("apt-get"):
        sys.exit(f"Install the equivalents of Debian's {', '.join(missing)}.")
    apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--yes", "--no-install-recommends", *missing], check=True)


def output_of(*command: str | Path, **environment: str) -> str:
    """Return the command's standard output, or exit with all its output if it fails."""
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}{' '.join(map(str, command))}: exit {done.returncode}")
    return done.stdout


def build(name: str) -> Path:
    compiler, options = BUILDS[name]
    folder = ROOT / "build" / "portability" / name
    setup = ["setup", "--reconfigure", "-Ddriver=true", "-Dwerror=true", *options]
    output_of("meson", *setup, folder, ROOT, CC=compiler)
    output_of("meson", "compile", "-C", folder)
    return folder / "tests" / "portability" / "same_bits"


def run_driver(*command: str | Path) -> tuple[str, set[str]]:
    """Return the SIMD levels that ran, and a line for each hash of results."""
    levels, *digests = output_of(*command, OMP_WAIT_POLICY="passive").splitlines()
    return levels.strip(), set(digests)


def main() -> None:
    install_missing_tools()
    drivers = {name: build(name) for name in BUILDS}
    native_levels, expected = run_driver(drivers["gcc"])
    print(f"{'gcc':24}{len(expected)} digests at {native_levels}", flush=True)

    def compare(name: str, *command: str | Path, only_levels: str | None = None) -> None:
        levels, digests = run_driver(*command)
        if only_levels and levels != only_levels:
            sys.exit(f"{name} ran {levels}, not {only_levels}.")
        if digests != expected:
            sys.exit("\n".join([f"{name} differs from gcc:", *sorted(digests ^ expected)]))
        print(f"{name:24}the same at {levels}", flush=True)

    for name in "clang", "no-openmp":
        compare(name, drivers[name])
    for machine, driver in (NATIVE, drivers["gcc"]), (FOREIGN, drivers[FOREIGN]):
        for cpu, levels in PROCESSORS[machine].items():
            qemu = [f"qemu-{machine}", "-L", f"/usr/{machine}-linux-gnu", "-cpu", cpu]
            compare(f"{machine} {cpu}", *qemu, driver, only_levels=levels)


if __name__ == "__main__":
    main()
