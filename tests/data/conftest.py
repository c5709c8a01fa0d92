import pytest


@pytest.fixture
def save(tmp_path):
    """save(name, content) writes text or bytes, and gives the path."""

    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
