"""Write api.md from the docstrings."""

import inspect
import re
from pathlib import Path
from typing import Any

import kdecore
from kdecore import classify, core, migrate

PAGE = Path(__file__).with_name("api.md")


def signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(plain))


def entry(title: str, text: str) -> str:
    """Turn one entry of a section into an item of a list."""
    if title == "References":
        return "- " + " ".join(text.split()[2:])  # without its label, such as ".. [1]"
    names, description = re.split(r" : |\n", text, maxsplit=1)
    if title != "Returns":
        names = ", ".join(f"`{name}`" for name in names.split(", "))
    return f"- {names}: {prose(' '.join(description.split()))}"


def prose(text: str) -> str:
    """Keep the asterisks of formulas, outside code, from being read as emphasis."""
    return re.sub(r"`[^`]*`|\*\*", lambda found: r"\*\*" if found[0] == "**" else found[0], text)


def markdown(thing: Any) -> str:
    """Turn a docstring's sections into lists and code."""
    parts = re.split(r"\n\n([\w ]+)\n-+\n", inspect.getdoc(thing) or "")
    blocks = [prose(parts[0])]
    for title, body in zip(parts[1::2], parts[2::2], strict=True):
        if title == "Examples":
            blocks.append(f"```pycon\n{body}\n```")
        else:
            entries = [entry(title, text) for text in re.split(r"\n(?=\S)", body)]
            blocks += [f"**{title}**", "\n".join(entries)]
    return "\n\n".join(blocks)


def members(kind: type, shown: dict[Any, str]) -> list[str]:
    """A method that is already `shown` under another class only refers to that."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("kdecore")]
    found = {name: value for base in ours[::-1] for name, value in vars(base).items()}
    sections = []
    for name, value in found.items():
        value = getattr(value, "__func__", value)
        public = name[0] != "_" or name == "__call__"
        if public and (isinstance(value, property) or inspect.isfunction(value)):
            call = "" if isinstance(value, property) else signature(value)
            title = f"{kind.__name__}.{name}"
            first = shown.setdefault(value, title)
            text = markdown(value) if first == title else f"As for `{first}`."
            sections.append(f"### `{title}{call}`\n\n{text}")
    return sections


def render() -> str:
    sections = ["# API reference\n\n`build_api.py` writes this page from the docstrings."]
    shown: dict[Any, str] = {}
    for module in (kdecore, classify, core, migrate):
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.ismodule(thing):
                continue
            call = "" if name.endswith("Warning") else signature(thing)
            sections.append(f"## {module.__name__}.{name}\n\n`{name}{call}`\n\n{markdown(thing)}")
            sections += members(thing, shown) if inspect.isclass(thing) else []
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
