"""The Playground: tiny networks that differ only in their pooling, trained on tiny tasks."""
