"""Indexes that live in a search engine, shared by every host of the site."""
