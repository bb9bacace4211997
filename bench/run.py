"""Times pl beside its peers, in turn and on one private desktop. Run it as `./dev bench`.

Every reply is checked, so a wrong answer stops the run instead of counting as a time.
"""

import json
import random
import re
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from harness import PL, PYTHON, Server, User, eventually  # noqa: E402

PEERS = ROOT / ".cache/peers"
COMMANDER = ["node", str(PEERS / "node_modules/@wonderwhy-er/desktop-commander/dist/index.js"), "--no-onboarding"]
CUA = [str(PEERS / "cua/bin/cua-driver"), "mcp"]
PEER_SETTINGS = {
    "DESKTOP_COMMANDER_DISABLE_TELEMETRY": "1",
    "DC_FLAG_URL": 'data:application/json,{"version":"1","flags":{}}',
    "CUA_DRIVER_RS_TELEMETRY_ENABLED": "0",
    "CUA_TELEMETRY_ENABLED": "0",
    "CUA_DRIVER_RS_UPDATE_CHECK": "0",
    "PYTHONPATH": str(PEERS / "cua"),
}
EMPTY_SERVER = """
import anyio, mcp_types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
async def list_tools(context, params):
    return mcp_types.ListToolsResult(tools=[])
async def main():
    server = Server("empty", on_list_tools=list_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())
anyio.run(main)
"""
NEEDLE = "rare_needle_value"


def medians(runs, *jobs):
    """Milliseconds for each job. They take turns, after one run each that is not counted."""
    times = [[] for _ in jobs]
    for _ in range(runs + 1):
        for job, own in zip(jobs, times, strict=True):
            began = time.perf_counter()
            assert job(), "a wrong result"
            own.append((time.perf_counter() - began) * 1000)
    return [statistics.median(own[1:]) for own in times]


def row(work, ours, theirs, peer, target, unit="ms"):
    ratio = ours / theirs
    verdict = "met" if ratio <= target else "missed"
    print(
        f"| {work} | {ours:.1f} {unit} | {theirs:.1f} {unit} ({peer}) | {ratio:.2f} | {target:.2f}, {verdict} |",
        flush=True,
    )


def whole_reply(server, tool, **arguments):
    return json.dumps(server.begin(tool, **arguments).result(90))


def shell(pl, commander):
    ours, theirs = medians(
        40,
        lambda: pl.ok("process_run", command="echo hi").startswith("hi\n"),
        lambda: "hi" in commander.ok("start_process", command="echo hi", timeout_ms=5000).partition("\n")[2],
    )
    row("`echo hi`", ours, theirs, "DC", 1 / 2)
    pl.ok("terminal_open", name="bash")
    pl.ok("terminal_open", name="python", shell=PYTHON)
    prompt = int(re.search(r"PID (\d+)", commander.ok("start_process", command=f"{PYTHON} -i", timeout_ms=5000))[1])
    in_bash, in_python, theirs = medians(
        40,
        lambda: "42" in pl.ok("terminal_send", terminal="bash", input="echo $((6 * 7))"),
        lambda: "42" in pl.ok("terminal_send", terminal="python", input="print(6 * 7)"),
        lambda: "42" in commander.ok("interact_with_process", pid=prompt, input="print(6 * 7)"),
    )
    commander.ok("force_terminate", pid=prompt)
    row("A command in a live bash", in_bash, theirs, "DC, Python prompt", 1 / 4)
    row("A line at a Python prompt", in_python, theirs, "DC", 1 / 4)


def make_tree(root):
    """20,000 files of real source text, about 150 MB. One in 500 holds the needle."""
    lines = b"".join(file.read_bytes() for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))).splitlines(
        True
    )
    chance = random.Random(1)
    for number in range(20_000):
        file = root / f"p{number % 20}/m{number % 500}/f{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        start = chance.randrange(len(lines) - 420)
        needle = f"{NEEDLE}\n".encode() * (number % 499 == 0)
        file.write_bytes(b"".join(lines[start : start + chance.randrange(20, 420)]) + needle)
    return len(range(0, 20_000, 499))


def search(user, pl, commander):
    tree = user.work / "tree"
    wanted = make_tree(tree)

    def by_commander():
        query = {
            "pattern": NEEDLE,
            "searchType": "content",
            "literalSearch": True,
            "ignoreCase": False,
            "contextLines": 0,
        }
        text = commander.ok("start_search", path=str(tree), **query)
        session = re.search(r"session: (\S+)", text)[1]
        while "COMPLETED" not in text:
            time.sleep(0.005)
            text = commander.ok("get_more_search_results", sessionId=session)
        return f"Total results found: {wanted} " in text or f"Total results: {wanted}\n" in text

    ours, theirs, ripgrep = medians(
        10,
        lambda: pl.ok("file_search", path=str(tree), content=NEEDLE).count(NEEDLE) == wanted,
        by_commander,
        lambda: user.run("rg", "-nF", NEEDLE, tree).stdout.count(NEEDLE) == wanted,
    )
    row("Content search, 20,000 files", ours, theirs, "DC", 1)
    row("The same", ours, ripgrep, "`rg`", 1.5)


def window_list(user, pl, cua):
    for number in range(5):
        user.start("xterm", "-T", f"bench {number}", "-e", "cat")
    eventually(lambda: pl.ok("window_list").count("bench") == 5)
    ours, theirs = medians(
        200, lambda: "bench 4" in whole_reply(pl, "window_list"), lambda: "bench 4" in whole_reply(cua, "list_windows")
    )
    row("List five windows", ours, theirs, "cua", 1 / 2)


def tool_list(pl, commander):
    ours, theirs = (
        len(json.dumps(each.request("tools/list").result(30), separators=(",", ":"))) for each in (pl, commander)
    )
    row("Tool list", ours / 1000, theirs / 1000, "DC", 18_000 / theirs, "KB")


def start_up(user):
    def start(command):
        server = Server(command, user.env, user.work)
        servers.append(server)
        return "tools" in server.request("tools/list").result(30)

    servers = []
    ours, theirs = medians(10, lambda: start([PL, "mcp"]), lambda: start([PYTHON, "-c", EMPTY_SERVER]))
    for server in servers:
        server.close()
    row("Start to `tools/list`", ours, theirs, "empty SDK server", 1.15)


def command_line(user):
    (user.work / "note.txt").write_text("a note\n")
    calls = {"file_read --path note.txt": "a note", "process_run --command pwd": "work", "window_list": "bench 4"}
    for call, wanted in calls.items():
        ours, bare = medians(
            20,
            lambda call=call, wanted=wanted: wanted in user.pl(*call.split()).stdout,
            lambda: user.run(PYTHON, "-c", "pass").returncode == 0,
        )
        row(f"`pl {call}`", ours, bare, "`python -c pass`", 8)


def main():
    with tempfile.TemporaryDirectory(prefix="pl-bench-") as folder:
        user = User(Path(folder))
        try:
            pl = user.trusting("--desktop", "private")
            user.env |= pl.desktop_variables()
            commander, cua = (
                user.serve_other(command, PEER_SETTINGS, stderr=subprocess.DEVNULL) for command in (COMMANDER, CUA)
            )
            print("| Work | pl | Compared with | Ratio | Target |\n|---|---|---|---|---|")
            shell(pl, commander)
            search(user, pl, commander)
            window_list(user, pl, cua)
            tool_list(pl, commander)
            start_up(user)
            command_line(user)
        finally:
            user.close()


if __name__ == "__main__":
    main()
