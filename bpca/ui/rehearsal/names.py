"""The settings and parts that a page's code names, in any of its views.

A run of the page is the judge of a link. These lists only speak for what a run has not reached,
such as a control that waits for a long job.
"""

import ast
import re
from functools import cache
from pathlib import Path

from bpca.ui import routes

_UI = Path(__file__).parents[1]
_FEATURE = re.compile(r"\bbpca\.(views|labs)\.(\w+)")
_SETTING = re.compile(r"\b(?:choice|several|number|switch|words|read)\(\s*[\"']([\w-]+)[\"']")
_PART = re.compile(r"\bpart\(\s*[\"']([\w-]+)[\"']")


@cache
def _code(page: str) -> str:
    """A page's script, its feature's modules, and the shell's functions that those call."""
    code = Path(routes.script(page)).read_text(encoding="utf-8")
    for kind, feature in set(_FEATURE.findall(code)):
        for path in (_UI.parent / kind / feature).rglob("*.py"):
            code += path.read_text(encoding="utf-8")
    called = set(re.findall(r"\b(\w+)\.(\w+)\(", code))
    for path in _UI.glob("*.py"):
        if wanted := {function for module, function in called if module == path.stem}:
            nodes = ast.parse(path.read_bytes()).body
            functions = {n.name: ast.unparse(n) for n in nodes if isinstance(n, ast.FunctionDef)}
            direct = "\n".join(functions.get(name, "") for name in wanted)
            helpers = [text for name, text in functions.items() if f" {name}(" in direct]
            code += "\n".join([direct, *helpers])
    return code


def settings(page: str) -> set[str]:
    return set(_SETTING.findall(_code(page)))


def parts(page: str) -> set[str]:
    """Not those that the page draws in a loop."""
    return set(_PART.findall(_code(page)))


def has_part_loop(page: str) -> bool:
    return bool(re.search(r"\bstage\.part\(\w", _code(page)))


def may_have_part(page: str, name: str) -> bool:
    return name in parts(page) or (has_part_loop(page) and f'"{name}"' in _code(page))
