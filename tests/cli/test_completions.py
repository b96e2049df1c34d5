"""What Tab does in real shells."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest

from support.tools import BUILD, ROOT

COMPLETIONS = ROOT / "tools/completions"
SHELLS = {
    "bash": (["--norc", "-i"], f"source {COMPLETIONS}/bash"),
    "zsh": (["-f", "-i"], "bindkey -e; fpath+=$PWD; autoload compinit; compinit -uD"),
}
LINES = {
    "pqinspect ver\t": "pqinspect verify",
    "pqinspect stats sal\t": "pqinspect stats sales.parquet",
    "pqinspect sal\t": "pqinspect sales.parquet",
    "pqwrite --dry\t": "pqwrite --dry-run",
    "pqwrite sal\t--zo\t": "pqwrite sales.parquet --zorder",
    "pqwrite -o sal\t": "pqwrite -o sales.parquet",
    "pqquery --trace\t": "pqquery --trace-rules",
    "pqquery -t t=sal\t": "pqquery -t t=sales.parquet",
    "pqquery --profile=sal\t": "pqquery --profile=sales.parquet",
}


def type_line(terminal, keys):
    """Has the shell print the line that the keys make, between brackets that no echo holds."""
    terminal.write(f"{keys}\x01printf '\\74%s\\76' '\x05'\n".encode())
    seen = b""
    while not (line := re.search(rb"<(pq.*?)=? ?>", seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += terminal.read(4096)
    return line[1].decode()


@pytest.mark.parametrize("shell", SHELLS)
def test_tab(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    shutil.copy(COMPLETIONS / "zsh", tmp_path / "_pqfmt")
    (tmp_path / "sales.parquet").touch()
    options, load = SHELLS[shell]
    env = {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}", "TERM": "xterm", "HOME": str(tmp_path)}
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    process = subprocess.Popen(
        [shell, *options], cwd=tmp_path, env=env, start_new_session=True, **streams
    )
    os.close(theirs)
    with process, open(ours, "r+b", buffering=0) as terminal:
        try:
            terminal.write(f"{load}\n".encode())
            assert {keys: type_line(terminal, keys) for keys in LINES} == LINES
        finally:
            process.kill()
