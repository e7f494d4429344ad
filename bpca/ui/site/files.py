"""The site's files, each named by its content, so that what steps share is stored once."""

import base64
import hashlib
import json
import re

FOLDER = "files"

# A small picture stays inline, where it costs less than a file would.
_PICTURE = re.compile(r'(?<=")data:image/(png|jpeg);base64,([A-Za-z0-9+/=]{2000,})')


class Files(dict[str, bytes]):
    """Contents by their addresses, which are relative to `index.html`."""

    @property
    def size(self) -> int:
        return sum(map(len, self.values()))

    def add(self, content: bytes, suffix: str) -> str:
        address = f"{FOLDER}/{hashlib.sha256(content).hexdigest()[:16]}.{suffix}"
        self[address] = content
        return address

    def add_code(self, expression: str) -> str:
        """A script that hands `site.js` a value. A page opened from a folder can fetch nothing."""
        return self.add(f"document.currentScript.value = {expression};\n".encode(), "js")

    def add_data(self, value: object) -> str:
        """The same for plain data, whose pictures become files."""

        def store(picture: re.Match[str]) -> str:
            return self.add(base64.b64decode(picture[2]), picture[1])

        return self.add_code(_PICTURE.sub(store, json.dumps(value, separators=(",", ":"))))
