"""Run the Java programs that come with pycocoevalcap.

Its own wrappers write into its install folder, mistake U+2028 for a line break, and hang if the JVM
dies. So the jars are run from here, with the same options.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from captioning.base.errors import CaptioningError, require

ADVICE = "`make env` installs Java 11, as does `conda install -c conda-forge openjdk=11`"
INSTALLERS = {
    "apt-get": "sudo apt-get install default-jre-headless",
    "dnf": "sudo dnf install java-headless",
    "pacman": "sudo pacman -S jre-openjdk-headless",
    "brew": "brew install --cask temurin",
}
NEUTRAL = ("-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US")


def bundled(package: str, name: str) -> Path:
    return Path(str(files(f"pycocoevalcap.{package}").joinpath(name)))


def find_program(name: str) -> str | None:
    """Look for a program in the Python environment, even if that is not activated, then on the PATH."""
    return shutil.which(name, path=Path(sys.prefix, "bin")) or shutil.which(name)


def getting_java(old: bool = False) -> str:
    """Return the command that installs Java here.

    Only conda is sure to have one `old` enough for SPICE.
    """
    conda = "install -c conda-forge openjdk=11"
    if Path(sys.prefix, "conda-meta").is_dir():
        program = next(filter(find_program, ("micromamba", "mamba")), "conda")
        return f"{program} {conda} -p {shlex.quote(sys.prefix)}"
    known = (command for program, command in INSTALLERS.items() if shutil.which(program))
    usual = INSTALLERS["brew" if sys.platform == "darwin" else "apt-get"]
    return f"conda {conda}" if old else next(known, usual)


def run_java(
    what: str, arguments: Sequence[str | Path], lines: Sequence[str] = (), cwd: Path | None = None
) -> list[str]:
    """Feed `lines` to a JVM, and return the lines that it prints."""
    java = find_program("java")
    require(java, f"{what} needs Java, and there is none on the PATH: {ADVICE}")
    done = subprocess.run(
        [str(java), *NEUTRAL, *arguments],
        input="".join(f"{line}\n" for line in lines).encode(errors="replace"),
        capture_output=True,
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C.UTF-8"},
    )
    errors = done.stderr.decode(errors="replace").strip()[-2000:]
    require(done.returncode == 0, f"{what}: Java exited with status {done.returncode}:\n{errors}")
    printed = done.stdout.decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1]
    require(
        not lines or len(printed) == len(lines),
        f"{what} gave {len(printed)} lines for {len(lines)}:\n{errors}",
    )
    return printed if lines else [*printed, *errors.split("\n")]


def java_version(what: str) -> int:
    for line in run_java(what, ["-version"]):
        if found := re.search(r'version "(?:1\.)?(\d+)', line):
            return int(found[1])
    raise CaptioningError(f"{what}: cannot tell the version of {find_program('java')}")
