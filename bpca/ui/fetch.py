"""Offering a download that a page needs."""

import threading
from dataclasses import dataclass

import streamlit as st

from bpca.data.download import DOWNLOADS, download, is_downloaded
from bpca.errors import BpcaError
from bpca.ui import settings, state, text

LACKING = "lacking"
"""The session's key for the download that a page last lacked."""


@dataclass
class _Transfer:
    """A download on a thread of its own: it waits on the network, and outlives the page."""

    name: str
    fraction: float = 0
    status: str = "Connecting"
    cancelled: bool = False
    error: str = ""

    def run(self) -> None:
        try:
            download(self.name, self._report)
        except BpcaError as error:
            self.error = str(error)
        finally:
            self.fraction = -1

    def _report(self, fraction: float, partial: object = None, text: str = "") -> None:
        if self.cancelled:
            resumes = DOWNLOADS[self.name].resumes
            next_time = "go on from where it was" if resumes else "start from the beginning"
            raise BpcaError(f"The download was stopped. Next time it will {next_time}.")
        self.fraction, self.status = fraction, text


_transfers: dict[str, _Transfer] = {}


def _start(name: str) -> None:
    if name not in _transfers or _transfers[name].fraction < 0:
        _transfers[name] = _Transfer(name)
        threading.Thread(target=_transfers[name].run, daemon=True).start()


def _watch(transfer: _Transfer) -> None:
    if (fraction := transfer.fraction) < 0:
        state.rerun()
    st.progress(fraction, text.plain(transfer.status))
    st.button("Stop the download", on_click=setattr, args=(transfer, "cancelled", True))


def available(name: str) -> bool:
    """Whether a download is there. If not, the page offers it, or says who can fetch it."""
    if is_downloaded(name):
        return True
    st.session_state[LACKING] = name
    entry, transfer = DOWNLOADS[name], _transfers.get(name)
    if not settings.is_private():
        st.info(f"{entry.label} is not on this server. Its host can run `bpca download {name}`.")
    elif transfer and transfer.fraction >= 0:
        st.fragment(_watch, run_every=0.5)(transfer)
    else:
        if transfer and transfer.error:
            text.error(transfer.error)
        st.info(text.plain(f"{entry.label} is not downloaded yet ({entry.credit})."))
        label = f"Download {entry.label} ({entry.megabytes:,} MB)"
        st.button(label, icon=":material/download:", type="primary", on_click=_start, args=(name,))
    return False
