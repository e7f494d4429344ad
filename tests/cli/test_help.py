import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

import bpca
from bpca.cli import COMMANDS, LABS, LISTED
from bpca.cli.listing import registry_names

SOURCES = "".join(path.read_text("utf-8") for path in Path(bpca.__file__).parent.rglob("*.py"))
EVERY_HELP = """
import contextlib, sys
from bpca.cli import main
for words in sys.argv[1:]:
    sys.argv = ["bpca", *words.split(), "--help"]
    with contextlib.suppress(SystemExit):
        main()
assert not {"torch", "streamlit"} & set(sys.modules)
"""


@pytest.mark.parametrize(
    ("module", "name"), sorted({pair for pair in LISTED.findall(SOURCES) if pair[0] != "module"})
)
def test_the_names_in_the_help_are_the_registrys(module, name):
    assert registry_names(module, name) == list(resolve_name(f"{module}:{name}"))


def test_no_commands_help_imports_torch_or_streamlit():
    names = [each.partition(":")[2] for each in COMMANDS]
    names += [f"lab {each.partition(':')[2]}" for each in LABS]
    words = [sys.executable, "-c", EVERY_HELP, *(name.replace("_", "-") for name in names)]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == 0, done.stderr
    assert len(re.findall("Usage:", done.stdout)) == len(names) and "vggunet" in done.stdout
