"""This package is the `flowkit` command, with one module for each group of subcommands.

A subcommand calls the runtime or the testing tools, and prints the result as text or, with --json, as JSON.
"""

import click

from flowkit.cli import authoring, customer, maintenance, serving, staff, testing


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="flowkit-agents", prog_name="flowkit")
def main() -> None:
    """Talk to a support bot, and look after the conversations that it hands over.

    New here? Run `flowkit demo`.
    """


for _module in (authoring, customer, maintenance, serving, staff, testing):
    for _name, _command in vars(_module).items():
        if isinstance(_command, click.Command) and not _name.startswith("_"):
            main.add_command(_command)
