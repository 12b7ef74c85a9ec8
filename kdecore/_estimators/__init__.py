"""The estimators that users hold."""
