"""The pages under /sources/."""
