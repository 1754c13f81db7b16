from pathlib import Path
from typing import Annotated

import typer


def keygen(
    name: Annotated[Path, typer.Argument(help="Writes NAME.key and NAME.key_secret, mode 0600.")],
) -> None:
    """Make a CURVE key pair for the service or a client, and print its public key."""
    from notchcast.server.keys import load_keys, make_keys

    _, secret_file = make_keys(name.parent, name.name)
    print(load_keys(secret_file)[0].decode())
