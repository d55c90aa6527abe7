from django.core.files.uploadedfile import SimpleUploadedFile

from builder.gpts.models import GPT
from builder.knowledge.search import search
from builder.knowledge.tasks import read_files

SUBTITLES = b"""1
00:00:02,000 --> 00:00:04,000
Welcome to the shop.

2
00:01:05,000 --> 00:01:07,500
The brass lamp
costs forty pounds.
"""


def test_subtitles_are_found_under_their_minute(client, owner):
    gpt = GPT.objects.create(owner=owner)
    file = SimpleUploadedFile("talk.srt", SUBTITLES)
    client.post(f"/gpts/{gpt.pk}/files/upload", {"file": file})
    read_files()
    [hit] = search(GPT.objects.get().spec.knowledge, "brass lamp")
    assert hit.passage.text == "The brass lamp costs forty pounds."
    assert hit.passage.heading == "00:01:00"
