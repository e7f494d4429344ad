"""What differs on Windows, macOS and Safari, against stand-ins."""

import re
import socket
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from bpca.ui import fetch, launch

REAL = "a4:83:e7:12:34:56"
COMPUTERS = {
    "Windows": [
        ("VMware Network Adapter VMnet8", "00-50-56-C0-00-08", "192.168.80.1"),
        ("Ethernet 2", "0A-00-27-00-00-0C", "192.168.56.2"),
        ("vEthernet (WSL (Hyper-V firewall))", "00-15-5D-01-02-03", "172.20.0.1"),
        ("Ethernet", REAL, "131.111.8.40"),
        ("Wi-Fi", REAL, "10.0.0.7"),
    ],
    "Windows by cable": [
        ("Ethernet 2", "0A-00-27-00-00-0C", "192.168.56.2"),
        ("VirtualBox Host-Only Network", "", "192.168.57.2"),
        ("Ethernet", REAL, "10.0.0.7"),
    ],
    "macOS": [
        ("bridge100", "3e:22:fb:00:00:64", "192.168.64.2"),
        ("utun4", "", "100.101.1.2"),
        ("en0", REAL, "10.0.0.7"),
    ],
    "Linux": [
        ("docker0", "02:42:00:00:00:01", "172.17.0.1"),
        ("unheardof0", "52:54:00:00:00:01", "10.88.0.1"),
        ("enp3s0", REAL, "10.0.0.7"),
    ],
}


@pytest.mark.parametrize("adapters", COMPUTERS.values(), ids=COMPUTERS)
def test_the_class_gets_the_real_network_first_and_no_packet_is_sent(adapters, monkeypatch):
    unusable = [("lo", "", "127.0.0.1"), ("en5", REAL, "169.254.3.4"), ("wlan9", REAL, "10.9.9.9")]
    entries = {
        name: [
            SimpleNamespace(family=psutil.AF_LINK, address=hardware),
            SimpleNamespace(family=socket.AF_INET, address=address),
        ]
        for name, hardware, address in unusable + adapters
    }
    stats = {name: SimpleNamespace(isup=name != "wlan9") for name in entries}
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: entries)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: stats)
    monkeypatch.setattr(socket, "socket", None)
    addresses = launch.network_addresses()
    assert addresses[0] == "10.0.0.7"
    assert sorted(addresses) == sorted(address for *_, address in adapters)


def test_every_user_select_has_safaris_prefix():
    styles = "".join(path.read_text() for path in Path(launch.__file__).parent.rglob("*.css"))
    plain = re.findall(r"(?<!-)user-select: (\w+)", styles)
    assert plain and plain == re.findall(r"-webkit-user-select: (\w+)", styles)


@pytest.mark.parametrize(
    ("name", "promise"), [("pets", "from where it was"), ("vgg16", "from the beginning")]
)
def test_a_stopped_download_says_truly_how_it_will_go_on(name, promise, monkeypatch):
    monkeypatch.setattr(fetch, "download", lambda name, report: report(0.5, "Downloading"))
    transfer = fetch._Transfer(name, cancelled=True)
    transfer.run()
    assert promise in transfer.error
