from uuid import uuid4

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import PermissionsMixin
from django.db import models


class Account(AbstractBaseUser, PermissionsMixin):
    id = models.UUIDField(primary_key=True, default=uuid4)
    email = models.EmailField(unique=True)
    is_staff = models.BooleanField(default=False)
    company = models.SlugField(blank=True)
    team = models.SlugField(blank=True)
    is_editor = models.BooleanField(default=False)

    USERNAME_FIELD = "email"
    objects = BaseUserManager()
