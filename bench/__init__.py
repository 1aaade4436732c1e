"""Measures speechd beside its peers."""
