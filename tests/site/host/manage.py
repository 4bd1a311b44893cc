"""A site that gets in Sluice's way wherever a real one might. test_embedding.py runs a copy."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
    execute_from_command_line()
