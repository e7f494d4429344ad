"""A registry's names for `--help`, read from its source: importing it would load torch."""

import ast
from pathlib import Path

_ROOT = Path(__file__).parents[2]


def registry_names(module: str, name: str) -> list[str]:
    """The keys of the literal dict, or the items of the list, that `module` defines or imports."""
    path = _ROOT.joinpath(*module.split("."))
    source = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    for node in ast.parse(source.read_bytes()).body:
        match node:
            case ast.ImportFrom(str(home), names) if name in (alias.name for alias in names):
                return registry_names(home, name)
            case ast.Assign([ast.Name(found)], ast.Dict(items) | ast.List(items)) | ast.AnnAssign(
                ast.Name(found), _, ast.Dict(items) | ast.List(items)
            ) if found == name:
                return [ast.literal_eval(item) for item in items if item]
    raise LookupError(f"{module} has no literal dict or list named {name}.")
