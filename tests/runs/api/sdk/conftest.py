"""One running server for all of these tests, reached with the official SDK."""

import openai
import pytest

from tests.support.product import App
from tests.support.servers import ModelServer


class ApiSite(App):
    """A running product with its `model`, and SDK clients for two users: `ai` and `stranger`."""

    def key(self, user):
        return self.result_of("apikey", user)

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
        app = ApiSite(tmp_path_factory.mktemp("api")).use(server).serve()
        app.model = server
        app.ai = app.sdk(app.key("builder"))
        app.stranger = app.sdk(app.key("other"))
        yield app
        app.close()
    assert "Traceback" not in app.log, app.log


@pytest.fixture
def model(site):
    """The site's scripted model server, with nothing left of earlier tests."""
    site.model.script.clear()
    site.model.requests.clear()
    site.model.routes["/v1/chat/completions"] = site.model.next_reply
    return site.model


@pytest.fixture
def ai(site, model):
    """The official SDK, with the key of the user `builder`."""
    return site.ai


@pytest.fixture
def gpt(ai):
    """The id of a new assistant."""
    return ai.beta.assistants.create(model="scripted", name="Shop", instructions="Be brief.").id


@pytest.fixture
def store(ai):
    """The id of a vector store with one file, which has been read."""
    created = ai.vector_stores.create(name="Policies")
    file = ("退货.txt", b"You can return a lamp within 45 days.")
    ai.vector_stores.files.upload_and_poll(vector_store_id=created.id, file=file)
    return created.id
