import click


@click.command()
def env() -> None:
    """Print the lines that let CMake find us."""
