"""Drawing the Few labels lab."""
