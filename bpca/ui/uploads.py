"""An upload button that hands over a file's bytes and keeps nothing."""

from collections.abc import Callable

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from bpca.errors import BpcaError
from bpca.memory import room_for_upload
from bpca.ui import limits, state, visitor
from bpca.ui.text import plain

_LOST = (
    "The server ran short of memory, and dropped the upload of yours that had lain unused longest. "
    "Upload it again if you need it."
)


def upload(
    name: str, label: str, take: Callable[[bytes, str], None], *, titled: bool = False
) -> None:
    """Call `take(bytes, file name)` before the next run. Its `BpcaError` shows by the button."""
    counter, context = f"uploads-{name}", get_script_run_ctx()
    key = f"upload-{name}-{st.session_state.setdefault(counter, 0)}"

    def received() -> None:
        if (file := st.session_state[key]) is None:
            return
        # A new key empties the widget for the next file, and tells `uploads.js` that this one came.
        st.session_state[counter] += 1
        state.write()
        try:
            with room_for_upload():
                take(file.getvalue(), file.name)
        except BpcaError as error:
            state.notify(f"{error} The page is as it was.", beside=counter)
        finally:
            limits.taken(file.file_id)
            if context:
                context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]

    if st.file_uploader(
        label, key=key, on_change=received, label_visibility="visible" if titled else "collapsed"
    ):
        received()  # The session expired while the user chose, and a new one runs no callbacks.
        state.rerun()
    if visitor.has_lost_something():
        state.notify(_LOST, beside=counter)
    for refusal in state.notices(beside=counter):
        st.container(key=f"refusal-{name}").warning(plain(refusal), icon=":material/error:")
