import openai
import pytest


def upload(ai, name, text):
    return ai.files.create(file=(name, text.encode()), purpose="assistants").id


def test_a_file_is_uploaded_listed_downloaded_and_deleted(ai):
    expiry = {"anchor": "created_at", "seconds": 3600}
    file = ai.files.create(file=("a.html", b"<b>Hi</b>"), purpose="user_data", expires_after=expiry)
    assert ai.files.wait_for_processing(file.id) == file
    assert ai.files.list(purpose="user_data").data[0] == file
    assert file.bytes == 9
    assert 3599 <= file.expires_at - file.created_at <= 3601
    assert "attachment" in ai.files.content(file.id).response.headers["Content-Disposition"]
    assert ai.files.delete(file.id).deleted
    with pytest.raises(openai.NotFoundError):
        ai.files.content(file.id)


def test_a_file_that_is_empty_or_for_another_purpose_is_refused(ai):
    with pytest.raises(openai.BadRequestError, match="purpose"):
        ai.files.create(file=("a.txt", b"x"), purpose="fine-tune")
    with pytest.raises(openai.BadRequestError, match="empty"):
        upload(ai, "a.txt", "")


def test_a_stores_search_follows_its_files_and_their_attributes(ai):
    stores, files = ai.vector_stores, ai.vector_stores.files
    old, new = (
        upload(ai, "old.txt", "Lamps: 30 days."),
        upload(ai, "新.txt", "Lamps 退货期限 45 天"),
    )
    made = stores.create(file_ids=[old], expires_after={"anchor": "last_active_at", "days": 1})
    store, at = made.id, {"vector_store_id": made.id}
    assert made.expires_at == made.last_active_at + 86400
    assert stores.update(store, name="Shop", expires_after=None).expires_at is None
    assert files.create_and_poll(new, attributes={"year": 2026}, **at).status == "completed"
    files.poll(old, **at)
    assert files.update(old, attributes={"year": 2020}, **at) == files.retrieve(old, **at)
    assert stores.retrieve(store).file_counts.completed == 2
    assert stores.list().data[0].name == "Shop"
    assert [f.id for f in files.list(store, limit=1)] == [new, old]
    assert [part.text for part in files.content(old, **at)] == ["Lamps: 30 days."]
    hit = stores.search(store, query="退货期限").data[0]
    assert hit.filename == "新.txt"
    assert hit.attributes == {"year": 2026}
    assert 0 < hit.score <= 1
    early = {"type": "or", "filters": [{"type": "lte", "key": "year", "value": 2020}]}
    assert [hit.file_id for hit in stores.search(store, query=["lamps"], filters=early)] == [old]
    files.delete(old, **at)
    ai.files.delete(new)
    assert not stores.search(store, query="lamps").data
    assert ai.files.retrieve(old)
    assert stores.delete(store).deleted


def test_a_batch_reports_the_file_that_failed(ai):
    batches, store = ai.vector_stores.file_batches, ai.vector_stores.create().id
    files = [("good.txt", b"Good"), ("bad.pdf", b"%PDF-1.4 broken")]
    batch = batches.upload_and_poll(vector_store_id=store, files=files)
    assert batch.file_counts.completed == 1
    assert batch.file_counts.failed == 1
    [bad] = batches.list_files(batch.id, vector_store_id=store, filter="failed")
    assert bad.last_error.message
    assert batches.retrieve(batch.id, vector_store_id=store) == batch


def test_a_batch_can_be_cancelled(ai):
    batches = ai.vector_stores.file_batches
    store = ai.vector_stores.create().id
    long = upload(ai, "long.txt", "A long sentence about lamps.\n\n" * 40_000)
    batch = batches.create(store, files=[{"file_id": long}])
    assert batches.cancel(batch.id, vector_store_id=store).file_counts.cancelled == 1
    ai.files.delete(long)
