"""`bpca dashboard`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bpca import paths
from bpca.cli import options
from bpca.cli.console import out
from bpca.cli.networks import Described, describes_networks
from bpca.errors import BpcaError


@describes_networks
def dashboard(
    described: Described,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, show_default="the first free from 8501")
    ] = None,
    classroom: Annotated[
        bool, typer.Option("--classroom", help="Let a class in from the local network.")
    ] = False,
    host: Annotated[
        str | None,
        typer.Option(help="With --classroom: the address to listen on.", show_default="all"),
    ] = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(help="Offer a folder of pictures in the picker. It may be repeated."),
    ] = None,
    checkpoint: Annotated[
        list[str] | None,
        typer.Option(
            help="Offer a network on the pages: timm:NAME, FILE.py:NAME or a checkpoint's file. "
            "It may be repeated, each with its own options after it."
        ),
    ] = None,
    pooling: options.OwnLayers = None,
    device: options.Device = "auto",
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Open the dashboard. It listens on this computer only, unless --classroom is given."""
    from bpca.ui import launch, settings

    if host and not classroom:
        raise BpcaError("--host opens the dashboard to others, so it needs --classroom.")
    host = host or (launch.EVERYWHERE if classroom else launch.LOOPBACK)
    port = launch.free_port(host, port)
    if pooling:
        options.pooling_names(pooling)
    if checkpoint or described.values:
        from bpca.analysis import networks

        networks.offer(described.entries(checkpoint or ()))
    if device != "auto":  # Otherwise torch loads while the browser starts.
        from bpca.devices import prefer_device

        prefer_device(device)
    if data:
        settings.current.folders = launch.named_folders(data)
    own = f"http://{'localhost' if host in (launch.EVERYWHERE, launch.LOOPBACK) else host}:{port}/"
    opened = own
    if classroom:
        addresses = launch.network_addresses() if host == launch.EVERYWHERE else [host]
        code, key = _announce_class([f"http://{address}:{port}" for address in addresses])
        own, opened = f"{own}?code={code}", f"{own}?presenter={key}"
    out.print(f"Your own lessons go in {paths.lessons()}")
    out.print(f"BPCA Explorer is at {own} (Ctrl+C stops it).")
    settings.current.open_address = opened if browser and sys.stdout.isatty() else None
    launch.serve(host, port, any_name=classroom)


def _announce_class(addresses: list[str]) -> tuple[str, str]:
    """Set and return the class code and the presenter's key, and print their links."""
    import segno

    from bpca.ui import launch, settings

    if not addresses:
        raise BpcaError("This computer is on no network, so a class could not reach it.")
    code, key = launch.class_secrets()
    settings.current.presenter_key = key
    out.print(f"The presenter's link, not for the class's eyes: {addresses[0]}/?presenter={key}\n")
    settings.current.class_code, settings.current.class_address = code, addresses[0]
    first, *others = (f"{address}/?code={code}" for address in addresses)
    out.print(f"The class joins at {first}")
    segno.make(first).terminal(compact=out.encoding == "utf-8", border=2)
    for link in others:
        out.print(f"On another network of this computer: {link}")
    return code, key
