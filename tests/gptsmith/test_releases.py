"""What each release stored must open in all later ones."""

import zipfile

import pytest

from tests.support.releases import RELEASES, opens_whole


@pytest.mark.parametrize("stored", RELEASES, ids=lambda path: path.stem)
def test_a_data_folder_of_an_earlier_release_opens_whole(app, model_server, stored):
    app.use(model_server).env.pop("DATABASE_URL", None)
    with zipfile.ZipFile(stored) as archive:
        archive.extractall(app.data)
    opens_whole(app.serve(), model_server)
    done = app.command("gpt", "import", stored.with_suffix(".gpt"), "--owner", "other")
    assert done.returncode == 0, done.stderr
