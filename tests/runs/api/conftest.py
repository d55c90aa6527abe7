"""One running server for all of these tests, reached with the official SDK."""

import openai
import pytest

from tests.support.product import App
from tests.support.servers import ModelServer


class Site(App):
    def key(self, user):
        return self.command("apikey", user).stdout.split()[-1]

    def sdk(self, key):
        return openai.OpenAI(
            base_url=f"{self.url}/v1", api_key=key, max_retries=0, _strict_response_validation=True
        )

    def gpt(self, **spec):
        """Imports a GPT for the user of `ai`, and gives its id."""
        self.share(**spec)
        return self.ai.models.list().data[-1].id


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with ModelServer() as server:
        app = Site(tmp_path_factory.mktemp("api")).use(server).serve()
        app.model, app.ai, app.stranger = (
            server,
            *(app.sdk(app.key(n)) for n in ("builder", "other")),
        )
        yield app
        app.close()
    assert "Traceback" not in app.log, app.log


@pytest.fixture
def model(site):
    site.model.script.clear()
    site.model.requests.clear()
    site.model.routes["/v1/chat/completions"] = site.model.next_reply
    return site.model


@pytest.fixture
def ai(site, model):
    return site.ai


@pytest.fixture
def gpt(ai):
    return ai.beta.assistants.create(model="scripted", name="Shop", instructions="Be brief.").id


@pytest.fixture
def store(ai):
    made = ai.vector_stores.create(name="Policies")
    file = ("退货.txt", b"You can return a lamp within 45 days.")
    ai.vector_stores.files.upload_and_poll(vector_store_id=made.id, file=file)
    return made.id
