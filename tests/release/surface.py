"""What programs and scripts may rely on: names, signatures and flags. Run, it prints them."""

import importlib
import inspect
import json

import click

MODULES = (
    *("fedpc", "fedpc.simulate", "fedpc.search.bootstrap", "fedpc.search.dci", "fedpc.search.ges"),
    *("fedpc_sites", "fedpc_coordinator", "fedpc_coordinator.report", "fedpc_coordinator.study"),
)
PROGRAMS = {"fedpc": "fedpc_coordinator.cli", "fedpc-site": "fedpc_sites.cli"}


def names():
    """Map each name of an `__all__`, and each public member of a class, to its parameters."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            found[f"{module.__name__}:{name}"] = _parameters(thing)
            if inspect.isclass(thing) and not issubclass(thing, Exception):
                for member, value in inspect.getmembers(thing):
                    if not member.startswith("_"):
                        found[f"{module.__name__}:{name}.{member}"] = _parameters(value)
    return found


def flags():
    """Map each command's flags and arguments to what they take."""
    found = {}
    for name, module in PROGRAMS.items():
        found.update(_flags(name, importlib.import_module(module).program))
    return found


def _parameters(thing):
    """Give each parameter as "KIND name" or "KIND name=default"."""
    try:
        parameters = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return []
    return [f"{each.kind.name} {each.name}{_default(each.default)}" for each in parameters]


def _default(value):
    if value is inspect.Parameter.empty:
        return ""
    return f"={value!r}" if isinstance(value, str | int | float | None) else "=..."


def _flags(words, command):
    yield words, {}
    for each in command.params:
        default = each.default if isinstance(each.default, str | int | float) else None
        takes = {
            "required": each.required,
            "switch": getattr(each, "is_flag", False),
            "repeats": each.multiple or each.nargs == -1,
            "default": default,
            "choices": list(getattr(each.type, "choices", ())),
        }
        for flag in each.opts + each.secondary_opts:
            yield f"{words} {flag}", {key: value for key, value in takes.items() if value}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _flags(f"{words} {name}", command.get_command(context, name))


if __name__ == "__main__":
    click.echo(json.dumps({"names": names(), "flags": flags()}, indent=1))
