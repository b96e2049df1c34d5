"""Printed rows, and what the three tools' command lines share."""

import fcntl
import os
import pty
import signal
import struct
import subprocess
import termios

import pytest

from support.tools import RESOURCE, USAGE, pqinspect, pqquery, pqwrite

ROWS = 'n,s\n1,"a,""b"""\n,""\n-20,\n3,日本\x1b|\n'
ENDLESS = "SELECT id FROM range(1000000000000)"


def printed(form, sql="SELECT * FROM t"):
    return pqquery("-t", "t=-", "--format", form, sql, stdin=ROWS)


def test_formats():
    assert printed("csv").out == ROWS
    assert printed("json").json() == printed("jsonl").jsonl()
    assert printed("json", "SELECT * FROM t WHERE n > 9").json() == []
    assert printed("markdown").out.splitlines()[:2] == ["| n | s |", "| ---: | --- |"]
    assert printed("markdown").out.endswith("| 3 | 日本\\x1B\\| |\n")


def test_table():
    assert printed("table", "SELECT s, n FROM t WHERE n IS NOT NULL").out.splitlines() == [
        "s            n",
        "─────────  ───",
        'a,"b"        1',
        "NULL       -20",
        "日本\\x1B|    3",
    ]


def test_a_terminal_gets_a_table_that_fits():
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 30, 0, 0))
    sql = f"SELECT 1234567890 AS n, '{'x' * 50}' AS s, '{'y' * 50}' AS t"
    subprocess.run(pqquery.command(sql), stdout=theirs, check=True)
    os.close(theirs)
    lines = os.read(ours, 4096).decode().splitlines()
    os.close(ours)
    assert lines[2] == "1234567890  " + "x" * 17 + "…"
    assert "1 more column" in lines[3]


def test_rows_stay_in_order():
    result = pqquery("--threads", 4, "--memory-limit", "32MB", "SELECT id FROM range(600000)")
    assert result.out.split() == ["id", *map(str, range(600_000))]


def test_a_closed_pipe_ends_the_run_quietly():
    with subprocess.Popen(
        pqquery.command(ENDLESS), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"id\n"
        process.stdout.close()
        assert (process.wait(20), process.stderr.read()) == (0, b"")


def test_an_interrupt_ends_the_run_while_the_reader_stalls():
    with subprocess.Popen(
        pqquery.command("--threads", 4, ENDLESS), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        process.stdout.read(3_000_000)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT


def test_a_full_disk_is_reported():
    with open("/dev/full", "wb") as full:
        done = subprocess.run(pqquery.command("SELECT 1"), stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == RESOURCE
    assert b"No space" in done.stderr


@pytest.mark.parametrize("tool", [pqwrite, pqinspect, pqquery], ids=lambda tool: tool.name)
def test_common_options(tool):
    assert tool("--version").out.startswith(tool.name + " ")
    assert "--memory-limit" in tool("--help").out
    tool.fails(USAGE, "--theads=2", saying="did you mean '--threads'")
    tool.fails(USAGE, "--format", "jsn", saying="did you mean 'json'")
    tool.fails(USAGE, "--memory-limit", "12 apples", saying="512MB")
    tool.fails(USAGE, "--threads", "1.5", saying="whole number")
