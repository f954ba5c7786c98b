"""Marks for tests that only some builds of PostgreSQL can run."""

import pytest

from .sandbox import icu_version, postgres_version

needs_icu = pytest.mark.skipif(not icu_version("postgres"), reason="this PostgreSQL was built without ICU")


def since(version: int) -> pytest.MarkDecorator:
    return pytest.mark.skipif(postgres_version() < version, reason=f"new in PostgreSQL {version}")
