"""`transom groups`."""

import typer

from transom.cli.options import DEFAULT_DATA, Data, Json, Names, has_sub_command, open_site
from transom.cli.terminal import out, print_json, print_list

commands, groups = typer.Typer(), typer.Typer()
commands.add_typer(groups, name="groups")


@groups.callback(invoke_without_command=True)
def list_groups(context: typer.Context, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """List the groups; or create, fill, rename or delete one."""
    if has_sub_command(context):
        return
    with open_site(data) as site:
        sizes = site.access.groups()
    print_list(
        as_json,
        ({"group": group, "size": size} for group, size in sizes.items()),
        ("Group", "People"),
        ((group, str(size)) for group, size in sizes.items()),
        if_none="There is no group. See `transom groups create --help`.",
    )


@groups.command()
def create(group: str, names: Names = None, data: Data = DEFAULT_DATA) -> None:
    """Start a group, with these people in it."""
    with open_site(data) as site:
        site.access.create_group(group, *names or ())
    out.print(f"Created {group}.")


@groups.command()
def show(group: str, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """List a group's members."""
    with open_site(data) as site:
        for name in site.access.members(group):
            if as_json:
                print_json({"person": name})
            else:
                out.print(name)


@groups.command()
def add(group: str, names: list[str], data: Data = DEFAULT_DATA) -> None:
    """Put people in a group."""
    with open_site(data) as site:
        site.access.add_to_group(group, *names)
    out.print(f"In {group}: {', '.join(names)}.")


@groups.command()
def remove(group: str, names: list[str], data: Data = DEFAULT_DATA) -> None:
    """Take people out of a group."""
    with open_site(data) as site:
        site.access.remove_from_group(group, *names)
    out.print(f"Not in {group}: {', '.join(names)}.")


@groups.command()
def rename(group: str, new_name: str, data: Data = DEFAULT_DATA) -> None:
    """Change a group's name. Its members and rules stay."""
    with open_site(data) as site:
        site.access.rename_group(group, new_name)
    out.print(f"Renamed {group} to {new_name}.")


@groups.command()
def delete(group: str, data: Data = DEFAULT_DATA) -> None:
    """Delete a group and its rules. Its people stay."""
    with open_site(data) as site:
        site.access.delete_group(group)
    out.print(f"Deleted {group}.")
