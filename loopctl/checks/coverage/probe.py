"""Runs inside the project's Python as `sitecustomize`, and notes what it loads and executes.

A copy lies first on PYTHONPATH, with the files `job` and `trace` beside it. That Python may be as
old as 3.6 and has none of our packages. Each fact is appended as it happens, so that nothing
depends on a clean exit, and no error here may reach the project.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

# Bound now, as a test may replace these names or fake the file system behind them.
_open, _write, _close, _stat, _encode = os.open, os.write, os.close, os.stat, os.fsencode
_getcwd, _getframe, _environ = os.getcwd, sys._getframe, os.environ
_APPEND = os.O_WRONLY | os.O_APPEND
_HERE = os.path.dirname(__file__)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
_INSTALLED = ("/site-packages/", "/dist-packages/")
_TOOL_IDS = (4, 3)  # those that Python has not set aside for debuggers, coverage and profilers

_changed: "dict[tuple[int, int], str]" = {}  # the number of each changed file, by its inode
_names: "set[str]" = set()  # the last part of their paths
_seen: "dict[str, str | None]" = {}  # each file that code came from, and its number if it changed


def _note(*fields: str) -> None:
    trace = _open(_HERE + "/trace", _APPEND)
    try:
        _write(trace, _encode("\t".join(fields)) + b"\0")
    finally:
        _close(trace)


def _is_library(file: str) -> bool:
    return file.startswith((_STANDARD_LIBRARY, "<")) or any(each in file for each in _INSTALLED)


def _load(file: str) -> "str | None":
    """Notes a file once, and gives its number if it is a changed one."""
    if file not in _seen:
        number = None
        if not _is_library(file) or file.rpartition("/")[2] in _names:
            _note("load", file if file.startswith("/") else _getcwd() + "/" + file)
            number = _changed.get(_inode(file))
        if file.endswith(("/_pytest/main.py", "/unittest/runner.py")):
            _note("runner", "pytest" if "_pytest" in file else "unittest")
        _seen[file] = number
    return _seen[file]


def _inode(file: str) -> "tuple[int, int]":
    try:
        status = _stat(file)
    except OSError:
        return 0, 0
    return status.st_dev, status.st_ino


def _spawn(arguments: "Any", env: "Any") -> None:
    """Notes a child, and whether it inherits the probe."""
    if isinstance(arguments, (str, bytes, os.PathLike)):
        arguments = [arguments]
    if isinstance(arguments, (list, tuple)):  # reading anything else could use it up
        path = (_environ if env is None else env).get("PYTHONPATH", "")
        words = (os.fsdecode(word)[:200].replace("\t", " ") for word in arguments[:12])
        _note("child", "probed" if _HERE in path else "bare", *words)


def _watch_lines(monitoring: "Any", tool: int) -> None:
    """Each event is switched off where it has fired once, so the cost does not grow with time."""

    def on_start(code: "CodeType", offset: int) -> object:
        try:
            if code.co_name == "_execute_child":  # the heart of subprocess.Popen
                given = _getframe(1).f_locals
                _spawn(given["args"], given["env"])
                return None
            if _load(code.co_filename):
                monitoring.set_local_events(tool, code, monitoring.events.LINE)
        except Exception:
            return None
        return monitoring.DISABLE

    def on_line(code: "CodeType", line: int) -> object:
        try:
            _note("line", _seen[code.co_filename] or "", str(line))
        except Exception:
            return None  # the next time may be luckier
        return monitoring.DISABLE

    monitoring.use_tool_id(tool, "loopctl")
    monitoring.register_callback(tool, monitoring.events.PY_START, on_start)
    monitoring.register_callback(tool, monitoring.events.LINE, on_line)
    monitoring.set_events(tool, monitoring.events.PY_START)


def _on_audit(event: str, arguments: "Any") -> None:
    try:
        if event == "exec":
            _load(arguments[0].co_filename)
        elif event == "subprocess.Popen":
            _spawn(arguments[1], arguments[3])
    except Exception:
        return


def _on_question(number: int, frame: "FrameType | None") -> None:
    """Says where the process is, innermost frame first. loopctl asks when time has run out."""
    try:
        _note("test", _environ.get("PYTEST_CURRENT_TEST", ""))
        while frame:
            code = frame.f_code
            if not _is_library(code.co_filename):
                _note("frame", code.co_name, str(frame.f_lineno), code.co_filename)
            frame = frame.f_back
    except Exception:
        return


def _start() -> None:
    with open(_HERE + "/job", "rb") as job:
        for number, file in enumerate(os.fsdecode(job.read()).split("\0")[:-1]):
            _changed[_inode(file)] = str(number)
            _names.add(os.path.basename(file))
    _changed.pop((0, 0), None)
    monitoring = getattr(sys, "monitoring", None)
    free = [tool for tool in _TOOL_IDS if monitoring and not monitoring.get_tool(tool)]
    sees = "lines" if free else "files" if hasattr(sys, "addaudithook") else "nothing"
    _note("start", sees, ".".join(map(str, sys.version_info[:2])))
    if free:
        _watch_lines(monitoring, free[0])
    else:
        sys.addaudithook(_on_audit)
    signal = __import__("_signal")  # without the `enum` that `signal` imports
    if signal.getsignal(signal.SIGURG) == signal.SIG_DFL:  # by default, every program ignores it
        signal.signal(signal.SIGURG, _on_question)


def _make_way() -> None:
    """Leaves `sys.path` as it would have been, and runs the `sitecustomize` that we hid."""
    sys.path[:] = [entry for entry in sys.path if entry != _HERE]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
        sys.modules[__name__] = ours  # the import that is under way looks for it


if __name__ == "sitecustomize":
    try:  # noqa: SIM105  # the project would find `contextlib` imported
        _start()
    except Exception:
        pass
    _make_way()
