"""click's options and types for xbow's. They only convert: the ranges are checked as in Python."""

from typing import Any

import click

from xbow.core.option import Option, PathText


class CommaList(click.ParamType):  # type: ignore[type-arg]
    name = "list"

    def __init__(self, item: Any) -> None:
        self.item = item

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[Any, ...]:
        return tuple(self.item.convert(text.strip(), param, ctx) for text in value.split(","))


def click_option(name: str, declared: Option) -> click.Option:
    if not declared.values:
        return click.Option([declared.flag, name], is_flag=True)
    kind = PathText if declared.values == "PATH" else str if declared.kind is object else declared.kind
    item = click.Choice(declared.choices) if declared.choices else click.types.convert_type(kind)
    value = CommaList(item) if declared.listed else item
    return click.Option([declared.flag, name], type=value, nargs=declared.n_values, multiple=declared.many)
