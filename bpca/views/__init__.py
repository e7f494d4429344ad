"""One folder a page: its figures, its widgets and its command."""
