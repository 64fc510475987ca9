"""For a Python that skips our sitecustomize: `python -I join_and_run.py ARGUMENTS` acts as `python -I ARGUMENTS`."""

import os
import runpy
import sys
import types

FOLDER = os.path.dirname(os.path.abspath(__file__))


def _search_first(folder: str) -> None:
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path.insert(0, folder)


def _main() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(FOLDER)]
    runpy.run_path(os.path.join(FOLDER, "sitecustomize.py"))["join"]()
    del sys.argv[0]
    if sys.argv[0] == "-c":
        code = sys.argv.pop(1)
        _search_first("")
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        exec(code, vars(main))
    elif sys.argv[0] == "-m":
        module = sys.argv.pop(1)
        _search_first(os.getcwd())
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    else:
        _search_first(os.path.dirname(os.path.realpath(sys.argv[0])))
        runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")


if __name__ == "__main__":
    _main()
