"""Starting the server, for one person or for a class."""

import errno
import ipaddress
import os
import re
import secrets
import socket
import sys
from pathlib import Path

import psutil
from streamlit.web import cli as streamlit_cli

from bpca.data.datasets import open_dataset
from bpca.errors import BpcaError
from bpca.paths import APP_DIR

LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"

_FIRST_PORT = 8501
_CODE_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # None that looks like another.
_VIRTUAL = re.compile(
    r"^(br-|bridge|veth|virbr|lx[cd]br|podman|cni|vnic|u?tun|tap|ppp|ipsec|wg|zt|feth)|docker"
    r"|vmnet|vmware|vbox|virtual|hyper-v|vpn|tailscale|zerotier|wireguard|hamachi|bluetooth",
    re.IGNORECASE,
)
# Windows may call these just "Ethernet 2": VirtualBox, VMware, Hyper-V and Parallels.
_VIRTUAL_MAKERS = ("0a0027", "080027", "005056", "00155d", "001c42")
_WIRELESS = re.compile(r"^wl|wi-?fi|wireless", re.IGNORECASE)


def _secret(variable: str, length: int) -> str:
    given = os.environ.get(variable, "").strip().lower()
    if given and not (given.isascii() and given.isalnum() and len(given) >= 8):
        raise BpcaError(f"{variable} must be 8 or more letters and digits.")
    return given or "".join(secrets.choice(_CODE_LETTERS) for _ in range(length))


def class_secrets() -> tuple[str, str]:
    """The class code and the presenter's key: random, unless the environment fixes them."""
    code, key = _secret("BPCA_CLASS_CODE", 10), _secret("BPCA_PRESENTER_KEY", 16)
    if key == code:
        raise BpcaError("BPCA_PRESENTER_KEY must differ from BPCA_CLASS_CODE, which students see.")
    return code, key


def network_addresses() -> list[str]:
    """This computer's IPv4 addresses, read from its interfaces: first those that phones reach."""
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    ranks = {}
    for name, entries in psutil.net_if_addrs().items():
        hardware = "".join(entry.address for entry in entries if entry.family == psutil.AF_LINK)
        maker = re.sub("[:-]", "", hardware).lower()[:6]
        virtual = bool(_VIRTUAL.search(name)) or maker in _VIRTUAL_MAKERS
        for text in (entry.address for entry in entries if entry.family == socket.AF_INET):
            address = ipaddress.ip_address(text)
            if name in up and not (address.is_loopback or address.is_link_local):
                # A computer is seldom number 1 of a network, unless it made that network up.
                ranks[text] = virtual, not _WIRELESS.search(name), text.endswith(".1")
    return sorted(ranks, key=ranks.__getitem__)


def free_port(host: str, wanted: int | None) -> int:
    """The wanted port, or the first free one from 8501."""
    for port in [wanted] if wanted else range(_FIRST_PORT, _FIRST_PORT + 100):
        try:
            socket.create_server((host, port)).close()
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise BpcaError(f"{host} is not an IPv4 address of this computer.") from error
        else:
            return port
    raise BpcaError(f"Port {port} is in use or reserved. Choose another with --port.")


def named_folders(folders: list[Path]) -> dict[str, Path]:
    """Picture folders under the names that links use. Each is checked first."""
    from bpca.ui.sets import set_name

    roots = list(dict.fromkeys(open_dataset(folder).folder for folder in folders))
    named = {set_name(root): root for root in roots}
    if len(named) < len(roots):
        raise BpcaError("Two --data folders have the same name. Rename one, or give their parent.")
    return named


def serve(host: str, port: int, *, any_name: bool) -> None:
    """Run `app.py` in this process until it is stopped. `any_name` admits every Host header."""
    options = {
        "server.address": host,
        "server.port": port,
        "server.headless": True,
        "logger.hideWelcomeMessage": True,  # Printing it looks up the public address.
        "logger.level": "warning",
    } | ({"server.allowedHosts": "*"} if any_name else {})
    sys.stdout.flush()
    flags = [f"--{name}={value}" for name, value in options.items()]
    streamlit_cli.main(["run", str(APP_DIR / "app.py"), *flags], prog_name="streamlit")
