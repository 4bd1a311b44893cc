"""Infinity. It holds metadata; passages stay in the local index."""
