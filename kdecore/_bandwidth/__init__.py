"""Bandwidth selection."""
