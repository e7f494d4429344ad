"""Runs commands and pages on the pretend GPU: one JSON request a line in, one answer a line out."""

import contextlib
import io
import json
import sys
import time
import traceback

import pretend_gpu


def command(arguments):
    from bpca.cli import main

    sys.argv = ["bpca", *arguments]
    try:
        main()
    except SystemExit as ended:
        assert not ended.code, f"The status is {ended.code}."


def flawed(rules, arguments):
    """Run a command while the device follows other rules, and print how it ended."""
    before = dict(pretend_gpu.rules)
    pretend_gpu.rules.update(rules)
    try:
        command(arguments)
        print("succeeded")
    except AssertionError as error:
        print(error)
    finally:
        pretend_gpu.rules.update(before)


def pages(*visits):
    """Open each (name, query), while the jobs of those before it run; then wait for them all."""
    from streamlit.testing.v1 import AppTest
    from streamlit.util import calc_hash

    apps = []
    for name, query in visits:
        app = AppTest.from_string("from bpca.ui.shell import main\nmain()", default_timeout=200)
        app.query_params.update(query)
        app._page_hash = calc_hash(name)
        apps.append(app.run())
    for app in apps:
        while app.get("progress"):
            time.sleep(0.3)
            app.run()
        assert not (faults := [*app.exception, *app.error]), [fault.value for fault in faults]


pretend_gpu.install(apple=sys.argv[1] == "apple")
if sys.argv[1] == "apple":
    from bpca.devices import prefer_device

    prefer_device(pretend_gpu.NAME)
for line in sys.stdin:
    kind, *arguments = json.loads(line)
    pretend_gpu.counts.clear()
    printed, fault = io.StringIO(), None
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        try:
            {"command": command, "flawed": flawed, "pages": pages}[kind](*arguments)
        except Exception:
            fault = traceback.format_exc()
    print(
        json.dumps({"fault": fault, "printed": printed.getvalue(), **pretend_gpu.counts}),
        flush=True,
    )
