import pytest

from builder.accounts.models import User


def set_budget(client, person, typed):
    response = client.post(f"/settings/people/{person.pk}", {"daily_tokens": typed})
    person.refresh_from_db()
    return response


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("20,000", 20_000), (" 20 000 ", 20_000), ("２０，０００", 20_000), ("0", 0), ("", None)],
)
def test_an_amount_is_read_as_people_write_it(client, admin, typed, stored):
    person = User.objects.create_user("bob", daily_tokens=7)
    assert set_budget(client, person, typed).json()["notice"] == "Saved"
    assert person.daily_tokens == stored


@pytest.mark.parametrize("typed", ["5k", "-1", "1.5", "5.000", "1,5", "1e3", "9" * 12, "五千"])
def test_an_amount_that_could_be_misread_is_refused(client, admin, typed):
    person = User.objects.create_user("bob", daily_tokens=7)
    assert set_budget(client, person, typed).status_code == 400
    assert person.daily_tokens == 7


@pytest.mark.parametrize("posted", [{"is_staff": ""}, {"is_active": ""}, {}])
def test_what_is_not_stored_of_an_admins_own_row_is_not_called_saved(client, admin, posted):
    assert client.post(f"/settings/people/{admin.pk}", posted).status_code == 400
    assert User.objects.active_admins().contains(admin)
