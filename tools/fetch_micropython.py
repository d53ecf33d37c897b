"""Unpack Debian 13's 32-bit MicroPython into build/micropython/. Needs apt, but not root.

Each variant gets a launcher, such as build/micropython/i386/run, that takes MicroPython's arguments.
apt runs on a private state folder, and checks the archive's signature and each package's checksum.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET = Path(__file__).resolve().parent.parent / "build" / "micropython"
SUITE = "trixie"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Debian's name for the architecture: its library folder, its dynamic loader and its emulator.
VARIANTS = {
    "i386": ("i386-linux-gnu", "ld-linux.so.2", "qemu-i386"),
    "armhf": ("arm-linux-gnueabihf", "ld-linux-armhf.so.3", "qemu-arm"),
}
XTENSA = "qemu-xtensa"  # runs the ESP32's kernels in tests/machine_code


class FetchError(Exception):
    pass


def run(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        raise FetchError(f"{shlex.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def archive_address() -> str:
    if address := os.environ.get("DEBIAN_MIRROR"):
        return address
    addresses = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").split()
    for address in addresses:
        if address.rstrip("/").endswith(("/debian", "/debian.list")):
            return address
    raise FetchError("apt's sources name no Debian archive; set DEBIAN_MIRROR to the address of one")


def private_apt(folder: Path, architectures: list[str]) -> dict[str, str]:
    """An environment in which apt sees only Debian 13, with nothing installed."""
    for name in ("lists/partial", "archives/partial", "empty"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    (folder / "sources.list").write_text(f"deb [signed-by={KEYRING}] {archive_address()} {SUITE} main\n")
    settings = {
        "Dir::State": folder,
        "Dir::State::status": folder / "status",
        "Dir::Cache": folder,
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": folder / "empty",
        "Dir::Etc::Parts": folder / "empty",  # the system's hooks would act on the system's own cache
        "Dir::Etc::PreferencesParts": folder / "empty",
        "APT::Architectures": ",".join(architectures),
        "APT::Install-Recommends": "false",
        "Acquire::Languages": "none",
        "Acquire::Retries": "3",
    }
    network = run("apt-config", "dump", "--no-empty", "Acquire::http", "Acquire::https")
    (folder / "apt.conf").write_text(network + "".join(f'{k} "{v}";\n' for k, v in settings.items()))
    return {**os.environ, "APT_CONFIG": str(folder / "apt.conf")}


def unpack(downloads: Path, destination: Path) -> None:
    destination.mkdir(parents=True)
    for package in downloads.glob("*.deb"):
        run("dpkg-deb", "--extract", package, destination)
        package.unlink()


def write_launcher(root: Path) -> None:
    """Run natively where the kernel can, and under qemu where it cannot."""
    triplet, loader, emulator = VARIANTS[root.name]
    libraries = f'"$here/usr/lib/{triplet}"'
    command = f'{libraries}/{loader} --library-path {libraries} "$here/usr/bin/micropython" "$@"'
    launcher, problem = root / "run", ""
    for prefix in ("", f'"$here/../qemu/{emulator}" '):
        launcher.write_text(f'#!/bin/sh\nhere=$(dirname "$0")\nexec {prefix}{command}\n')
        launcher.chmod(0o755)
        try:
            version = run(launcher, "-c", "import sys; assert sys.maxsize < 1 << 31; print(sys.version)")
        except FetchError as error:
            problem = str(error)
        else:
            print(f"{root.name}: {version.strip()}")
            return
    raise FetchError(problem)


def fetch(scratch: Path) -> None:
    state, result = scratch / "apt", scratch / "micropython"
    downloads = state / "archives"
    env = private_apt(state, sorted({run("dpkg", "--print-architecture").strip(), *VARIANTS}))
    run("apt-get", "update", "--error-on=any", env=env)
    run("apt-get", "download", "qemu-user", cwd=downloads, env=env)  # statically linked
    unpack(downloads, scratch / "qemu")
    (result / "qemu").mkdir(parents=True)
    shutil.copy(scratch / "qemu/usr/bin" / XTENSA, result / "qemu")
    for name, (_, _, emulator) in VARIANTS.items():
        shutil.copy(scratch / "qemu/usr/bin" / emulator, result / "qemu")
        run("apt-get", "install", "--download-only", "--yes", f"micropython:{name}", env=env)
        unpack(downloads, result / name)
        write_launcher(result / name)
    shutil.rmtree(TARGET, ignore_errors=True)
    result.rename(TARGET)


def main() -> int:
    if all((TARGET / name / "run").exists() for name in VARIANTS) and (TARGET / "qemu" / XTENSA).exists():
        return 0
    try:
        if not (shutil.which("apt-get") and KEYRING.exists()):
            raise FetchError("this needs apt and the package debian-archive-keyring")
        TARGET.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=TARGET.parent) as scratch:
            fetch(Path(scratch))
    except FetchError as error:
        print(f"Could not fetch 32-bit MicroPython: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
