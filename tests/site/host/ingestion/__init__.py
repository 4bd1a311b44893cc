"""The host's own app, which has the name of one of Sluice's."""
