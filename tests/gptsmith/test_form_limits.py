"""A form that is over one of Django's limits is told which."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse


@pytest.mark.parametrize("page", ["bring", "describe"])
@pytest.mark.parametrize("headers", [{}, {"HX-Request": "true"}])
def test_too_many_files(client, owner, page, headers):
    files = [SimpleUploadedFile(f"{number}.txt", b"a") for number in range(101)]
    response = client.post(reverse(page), {"files": files}, headers=headers)
    assert response.status_code == 400
    assert "Up to 100 files can be sent at once" in response.text


def test_too_many_fields(client, owner):
    assert "up to 5,000 fields" in client.post(reverse("bring"), {"a": [""] * 5001}).text


def test_too_much_text(client, owner, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    assert "up to 1 MB of text" in client.post(reverse("bring"), {"a": "a" * 2**21}).text


def test_the_bring_page_names_the_limits(client, owner):
    assert "Up to 100 files and 200 MB in all" in client.get(reverse("bring")).text
