"""The code search lab's charts, tables and marked snippets."""
