"""Servers and processes that run on this machine, with no root and no Docker."""
