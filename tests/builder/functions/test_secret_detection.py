"""Telling keys from other text. Every key here is made up, and no address is fetched."""

import base64
import random
import string
import time
import uuid
from urllib.parse import quote

import pytest

from builder.functions.scrubber import Scrubber
from builder.lib.redaction import KEY_LEFT_OUT

MIXED = "q7Zk2LxW9vTb4NcR8mYd3HsF"
HEX = "9f86d081884c7d659a2feaa0c55ad015"
UUID = "693a91f6-7aaa-4bc4-97a0-0ec2sifa5aaa".replace("sif", "51f")


@pytest.mark.parametrize(
    ("address", "key"),
    [
        ("https://shop.azurewebsites.net/api/order?code=§&name=lamp", f"{MIXED}_x-{MIXED}=="),
        ("https://a.blob.core.windows.net/c/a.pdf?sv=2022-11-02&sp=r&sig=§", "ab%2Bcd%3D"),
        ("https://zoom.example/j/8812345678?pwd=§", "lamp"),
        ("https://hooks.slack.com/services/T024BE7LD/B024BE7LH/§", MIXED),
        ("https://hooks.slack.com/services/T00000000/B00000000/§", "X" * 24),
        ("https://discord.com/api/webhooks/112233445566778899/§?wait=true", f"{MIXED}-_{MIXED}"),
        ("https://open.feishu.cn/open-apis/bot/v2/hook/§", UUID),
        ("https://oapi.dingtalk.com/robot/send?access_token=§&timestamp=1700000000", HEX),
        ("https://oapi.dingtalk.com/robot/send?sign=§", f"{MIXED}%2B%3D"),
        ("https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=§", UUID),
        ("https://hooks.zapier.com/hooks/catch/1234567/§/", "3bq9xkd"),
        ("https://crm.example/rest/1/§/crm.lead.add", "8g9l071eismy9q2l"),
        ("https://shop.webhook.office.com/webhookb2/§/IncomingWebhook/§", f"{UUID}@{UUID}"),
        ("https://hook.eu1.make.com/§", "k3j9x0qpl2m8v7b6n5c4z1aswd9e8r7t"),
        ("https://maker.ifttt.com/trigger/order_paid/with/key/§", MIXED),
        ("https://api.telegram.org/§/sendMessage", f"bot123456789:{MIXED}{MIXED}"),
        ("https://n8n.example/webhook/§", UUID),
        ("https://v6.exchangerate-api.com/v6/§/latest/{currency}", HEX[:24]),
        ("https://mcp.zapier.com/api/mcp/s/§/mcp", MIXED),
        ("https://tools.example/§/mcp", MIXED),
        ("https://mcp.example/mcp?tavilyApiKey=§", "hunter2"),
        ("https://shop.example/feed?u=§&lang=en", MIXED),
        ("https://shop.example/feed?§", MIXED),
        ("https://shop.example/a;jsessionid=§", "A1B2"),
        ("https://shop.example/a#access_token=§", "hunter2"),
        ("https://shop.example/a?to=§", quote(f"https://a.example/hooks/{MIXED}", safe="")),
        ("https://ada:§@wiki.example/handbook", "p%40ss"),
        ("https://§@git.example/a.git", MIXED),
    ],
)
def test_a_key_in_an_address_is_left_out_and_the_rest_stays(address, key):
    assert Scrubber().url(address.replace("§", key)) == address.replace("§", KEY_LEFT_OUT)


@pytest.mark.parametrize(
    "address",
    [
        "https://shop.example/orders/{id}?token={token}&code={code}&page_token=7",
        "https://shop.example/rates?code=USD&sign=leo&auth_type=basic&author=ada&sort_key=price",
        "https://shop.example/coupons?code=SUMMER2024&zip_code=10115&t=1700000000000",
        "https://shop.example/api/v2/listCustomerOrdersByStatusV2?api-version=2024-02-15-preview",
        "https://shop.example/webhooks/subscriptions/getting-started-with-oauth2",
        "https://shop.example/bot/sendMessageV2?project_key=LAMP&objectKey=reports/2024.pdf",
        "https://shop.example/hooks/{hook_id}/deliveries?since=2024-01-31T10:00:00Z",
        "https://shop.example/dingdanguanli/chaxunzhuangtai?q=%E5%8F%B0%E7%81%AF",
        "https://shop.example/p/iphone-15-pro-max-256gb-a2849?key=YOUR_API_KEY",
        "https://hub.example/Qwen/Qwen2.5-72B-Instruct-GPTQ-Int4/resolve/main/config.json",
        f"https://login.microsoftonline.com/{UUID}/oauth2/v2.0/token",
        f"https://sheets.googleapis.com/v4/spreadsheets/1{MIXED}{MIXED}/values/A1:B2",
        f"https://docs.google.com/document/d/1{MIXED}/edit#heading=h.{HEX}",
        f"https://api.notion.com/v1/databases/{HEX}/query",
        f"https://www.notion.so/Returns-policy-{HEX}",
        f"https://github.com/ada/lamps/blob/{HEX}01234567/README.md",
        f"https://shop.example/search?client_id={MIXED}&cursor={MIXED}&item={UUID}",
        "https://www.youtube.com/watch?v=dQw4w9WgXcQ&utm_source=newsletter",
        "https://en.wikipedia.org/wiki/Public-key_cryptography#Key_distribution",
        "ssh://git@git.example/a.git",
        "",
    ],
)
def test_a_harmless_address_stays_as_it_is(address):
    assert Scrubber().url(address) == address


@pytest.mark.parametrize(
    ("name", "value", "is_key"),
    [
        ("Authorization", "Bearer hunter2", True),
        ("X-Partner", f"Bearer {MIXED}", True),
        ("X-Shop", MIXED, True),
        ("Ocp-Apim-Subscription-Key", "1234", True),
        ("password", 12345678, True),
        ("Authorization", "Bearer {{user.token}}", False),
        ("Notion-Version", "2022-06-28", False),
        ("OpenAI-Organization", f"org-{MIXED}", False),
        ("Accept", "application/vnd.github.v3+json", False),
        ("X-Plan", "Basic support", False),
        ("max_tokens", 200_000, False),
    ],
)
def test_a_value_is_judged_with_its_name(name, value, is_key):
    assert Scrubber().value(name, value) == (KEY_LEFT_OUT if is_key else value)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("Post it to https://hooks.example/services/§.", MIXED),
        ("发到 https://a.example/send?key=§，谢谢", "hunter2"),
        ("发到https://a.example/send?key=§谢谢", "hunter2"),
        ('headers = {"api_key": "§"}', HEX),
        ("Send Authorization: Bearer § along.", MIXED),
        ("Our key is §.", f"sk-proj-{MIXED}"),
        ("connect('postgres://ada:§@db.example/shop')", "hunter2"),
        ("Ask for the password: never guess. token = read_token_from_the_user(name)", ""),
        (f"Order {MIXED} is at https://shop.example/{MIXED}. See sk-learn-tutorials-2024.", ""),
    ],
)
def test_text_loses_only_what_is_surely_a_key(text, key):
    assert Scrubber().text(text.replace("§", key)) == text.replace("§", KEY_LEFT_OUT)


WORDS = """order customer invoice search status report export shipping address payment refund list
get create update product catalog inventory warehouse schedule message account billing summary
monthly english strength workflow dashboard dingdan kehu chaxun zhuangtai by for v2 api"""


def made_up_key(chance):
    size = chance.randint(24, 48)
    return chance.choice(
        [
            "".join(chance.choices(string.ascii_letters + string.digits, k=size)),
            "".join(chance.choices(string.ascii_lowercase + string.digits, k=size)),
            "".join(chance.choices(string.ascii_uppercase + string.digits, k=size)),
            base64.urlsafe_b64encode(chance.randbytes(size)).decode(),
            chance.randbytes(size // 2).hex(),
        ]
    )


def made_up_name(chance):
    words = chance.sample(WORDS.split(), chance.randint(1, 5))
    camel = words[0] + "".join(word.title() for word in words[1:])
    return chance.choice([camel, "-".join(words), "_".join(words), "_".join(words).upper()])


def test_random_keys_go_and_random_names_stay():
    chance, kept = random.Random(12), []
    for _ in range(1000):
        key, name, other = made_up_key(chance), made_up_name(chance), made_up_name(chance)
        hook = chance.choice([key, str(uuid.UUID(int=chance.getrandbits(128)))])
        for address, secret in [
            (f"https://a.example/hooks/§/{{id}}?lang={name}", hook),
            (f"https://a.example/{name}?code=§&n={{n}}", hook),
            (f"https://a.example/v1/§?view={other}", key),
            (f"https://a.example/{name}?x=§", key),
        ]:
            scrubbed = Scrubber().url(address.replace("§", secret))
            assert Scrubber().url(scrubbed) == scrubbed
            if scrubbed != address.replace("§", KEY_LEFT_OUT):
                kept.append(scrubbed)
    # Where nothing but its looks tells, a key may by chance read as words.
    assert len(kept) <= 4, kept
    assert not [url for url in kept if "hooks" in url]
    assert not [url for url in kept if "code=" in url]


@pytest.mark.heavy
def test_any_text_is_scrubbed_quickly_and_without_a_fault():
    chance = random.Random(12)
    pieces = ["https://", "a", "Z9", "/", "?", "&", "=", "#", "@", ":", "{", "}", "%", "key", "灯"]
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=chance.randint(0, 12)))
        for scrubbed in (Scrubber().url(text), Scrubber().text(text)):
            if scrubbed != text:
                assert KEY_LEFT_OUT in scrubbed
    started = time.process_time()
    for piece in ["a", "a/", "?a", "sk-", "eyJ-", "{", "1", "a://", "key=", "-", "a://.", "@"]:
        Scrubber().text("https://a.example/" + piece * 20_000)
    assert time.process_time() - started < 10
