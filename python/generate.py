"""Writes the typed functions and the classes of reports, from the flags and the schema that the compiled module has.

Run it after a change to either, with that module built and ruff installed: `maturin develop --release`, and then
`python python/generate.py`. A test fails while they are out of date.
"""

import importlib.machinery
import importlib.util
import json
import keyword
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).with_name("tieout")
NOTICE = "# Written by python/generate.py. Do not edit.\n"

# What the reports of a kind have beside their fields.
BASES = {
    "DiffReport": "WithBreaks",
    "CheckReport": "WithCheckBreaks, WithTable",
    "TablesReport": "WithTableBreaks",
    "DedupeReport": "WithTable",
    "SqlReport": "WithTable",
}
# A command that must be told where to write need not be in Python. This is the name that it then writes to.
SCRATCH = {"FILE": "rows.parquet", "DATA": "rows.parquet", "DIR": "tables"}
PLAIN = {"N": "int", "T": "int", "SQL": "str", "QUERY": "str", "LINE": "str"}


def native() -> Any:
    """The compiled module by itself, since the rest of the package may be out of date."""
    package = importlib.util.find_spec("tieout")
    spec = package and importlib.machinery.PathFinder.find_spec("tieout._native", package.submodule_search_locations)
    if not spec or not spec.loader:
        sys.exit("Build the module first: maturin develop --release")
    if not (module := sys.modules.get(spec.name)):
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def identifier(name: str) -> str:
    name = name.replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def docstring(text: str) -> str:
    return '"""' + text.replace("\\", "\\\\").replace('"""', "'''") + ('\n"""' if "\n" in text else '"""')


def annotation(option: dict[str, Any]) -> str:
    role, takes = option["role"], option["takes"]
    if role == "Data" and option["name"] != "out":
        several = "Data | Sequence[Data] | Mapping[str, Data]"
        return {"Assignment": "Mapping[str, Data]", "Values": several}.get(takes, "Data")
    if role in ("Path", "Data") and takes != "Assignment":
        return "Path | Sequence[Path]" if takes == "Values" else "Path"
    if takes == "Value" and option["value_name"] in PLAIN:
        return PLAIN[option["value_name"]]
    return {"Switch": "bool", "Assignment": "Assignments"}.get(takes, takes)


def parameter(option: dict[str, Any]) -> str:
    declared = f"{identifier(option['name'])}: {annotation(option)}"
    if option["required"]:
        return declared
    return f"{declared} = False" if option["takes"] == "Switch" else f"{declared} | None = None"


def signature(name: str, options: list[dict[str, Any]], result: str) -> str:
    first = [parameter(option) for option in options if option["positional"]]
    rest = [option.get("declared") or parameter(option) for option in options if not option["positional"]]
    return f"def {name}({', '.join([*first, '*', *rest])},) -> {result}:"


def documented(about: str, options: list[dict[str, Any]]) -> str:
    def entry(option: dict[str, Any]) -> str:
        shown = option["default"] and option["takes"] != "Switch"
        said = option["help"].replace(", or - for standard input", "") + f" [default: {option['default']}]" * bool(
            shown
        )
        line = f"{identifier(option['name'])}: {said}"
        return textwrap.fill(line, 112, initial_indent="    ", subsequent_indent="        ")

    return textwrap.indent(docstring(f"{about}.\n\nArgs:\n" + "\n".join(map(entry, options))), "    ")


def function(command: dict[str, Any]) -> str:
    words, name, extra = command["words"], "_".join(command["words"]), ""
    options, result = command["options"], f"reports.{command['words'][0].title()}Report"
    for option in options:
        if option["name"] == "out" and option["required"]:
            option |= {"required": False, "help": option["help"] + " [default: a temporary one, kept with the report]"}
            extra = f", scratch={SCRATCH[option['value_name']]!r}"
    overloads = ""
    if name == "diff":
        for tables, kind in (("None = None", result), ("Names", "reports.TablesReport")):
            fixed = [o | {"declared": f"tables: {tables}"} if o["name"] == "tables" else o for o in options]
            overloads += f"@overload\n{signature(name, fixed, kind)} ...\n"
        result += " | reports.TablesReport"
    body = f"    return report_of(_native.run({words!r}, locals(){extra}))\n"
    return f"{overloads}{signature(name, options, result)}\n{documented(command['about'], options)}\n{body}"


def assertion(diff: dict[str, Any]) -> str:
    """`diff` as a test would have it."""
    source, target, *rest = diff["options"]
    sides = [target | {"name": "actual"}, source | {"name": "expected", "help": "The data as it should be"}]
    options = sides + [option for option in rest if option["name"] != "tables"]
    about = "Raise `Failure`, whose text is the report, unless every row and cell ties out.\n\n"
    about += "Neither the order of rows nor that of columns matters. To the options and the report, `expected` is the\n"
    about += "source and `actual` the target"
    return f"""{signature("assert_ties_out", options, "None")}
{documented(about, options)}
    arguments = dict(locals())
    __tracebackhide__ = True
    arguments["source"], arguments["target"] = arguments.pop("expected"), arguments.pop("actual")
    report_of(_native.run(["diff"], arguments, names={{"source": "expected", "target": "actual"}})).assert_passed()
"""


def commands(described: list[dict[str, Any]]) -> dict[str, str]:
    functions = {"_".join(command["words"]): function(command) for command in described}
    functions["assert_ties_out"] = assertion(next(command for command in described if command["words"] == ["diff"]))
    imports = """from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import overload

from .. import _native, reports
from .._results import report_of
from .._types import Assignments, Data, Names, Path, Value, Values
"""
    files = {f"_commands/_{name}.py": imports + text for name, text in functions.items()}
    exports = "".join(f"from ._{name} import {name}\n" for name in sorted(functions))
    return files | {"_commands/__init__.py": f"{exports}\n__all__ = {sorted(functions)!r}\n"}


def class_name(name: str) -> str:
    """A name that stands for a type of Rust's, such as BalanceOfuint64, in Python's words."""
    return name.replace("Ofuint64", "OfInt").replace("Ofstring", "OfStr")


def type_of(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "Any"
    if "$ref" in schema:
        return class_name(schema["$ref"].rpartition("/")[2])
    if "const" in schema or "enum" in schema:
        return f"Literal[{', '.join(map(repr, schema.get('enum') or [schema['const']]))}]"
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        if all("const" in choice for choice in choices):
            return type_of({"enum": [choice["const"] for choice in choices]})
        return " | ".join(map(type_of, choices))
    if isinstance(schema.get("type"), list):
        return " | ".join(type_of(schema | {"type": kind}) for kind in schema["type"])
    if schema.get("type") == "array":
        return f"list[{type_of(schema.get('items'))}]"
    if schema.get("type") == "object":
        return f"dict[str, {type_of(schema.get('additionalProperties'))}]"
    plain = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
    return plain.get(schema.get("type", ""), "Any")


def fields_of(schema: dict[str, Any], definitions: dict[str, Any], sure: bool = True) -> dict[str, tuple[str, str]]:
    """The type and the description of each field. Those of a part that may be absent may be None."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | {k: v for k, v in schema.items() if k != "$ref"}
    fields: dict[str, tuple[str, str]] = {}
    for part in schema.get("anyOf", []) + schema.get("oneOf", []):
        fields |= fields_of(part, definitions, sure=False)
    own = {}
    for name, field in schema.get("properties", {}).items():
        kind = type_of(field)
        is_there = sure and (name in schema.get("required", []) or kind[:4] in ("list", "dict", "bool", "int"))
        said = field.get("description", "") if isinstance(field, dict) else ""
        own[name] = (kind if is_there or kind.endswith("None") else f"{kind} | None", said)
    return own | {name: field for name, field in fields.items() if name not in own}


def reports(schema: dict[str, Any]) -> dict[str, str]:
    definitions = {name: part for name, part in schema["$defs"].items() if name != "Verdict"}
    whole = {part["$ref"].rpartition("/")[2] for part in schema["anyOf"] if "$ref" in part}
    aliases, classes = "", ""
    for name, part in definitions.items():
        if "properties" not in part:
            aliases += f"{class_name(name)}: TypeAlias = {type_of(part)}\n"
            continue
        bases = BASES.get(name, "Report") if name in whole else "Record"
        classes += f"class {class_name(name)}({bases}):\n    {docstring(one_line(part.get('description', name)))}\n\n"
        for field, (kind, said) in fields_of(part, definitions).items():
            # On a whole report, `breaks` gives the rows themselves.
            if not (field == "breaks" and "Breaks" in bases):
                classes += f"    {identifier(field)}: {kind}\n" + f"    {docstring(one_line(said))}\n" * bool(said)
    head = '''"""The parts of each kind of report. They are those of the JSON report."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from ._results import Record, Report, Verdict, WithBreaks, WithCheckBreaks, WithTable, WithTableBreaks
'''
    return {"reports.py": head + aliases + classes}


def one_line(text: str) -> str:
    return " ".join(text.split())


def tidied(name: str, text: str) -> str:
    for job in (["check", "--quiet", "--select=F401,I", "--fix-only"], ["format"]):
        command = [sys.executable, "-m", "ruff", *job, "--no-cache", "--stdin-filename", str(PACKAGE / name), "-"]
        text = subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    return text


def files() -> dict[Path, str]:
    """What each file should hold."""
    module = native()
    texts = commands(json.loads(module.commands())) | reports(json.loads(module.report_schema()))
    return {PACKAGE / name: tidied(name, NOTICE + text) for name, text in texts.items()}


if __name__ == "__main__":
    wanted = files()
    for stale in set(PACKAGE.glob("_commands/*.py")) - set(wanted):
        stale.unlink()
    for path, text in wanted.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
