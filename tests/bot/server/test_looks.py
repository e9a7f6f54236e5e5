import pytest

from pawlbot.bot.server.looks import clone_url
from pawlbot.bot.subjects import Source


@pytest.mark.parametrize(
    ("api_url", "expected"),
    [
        ("https://api.github.com", "https://github.com/acme/project.git"),
        ("https://api.acme.ghe.com/", "https://acme.ghe.com/acme/project.git"),
        ("https://api.example.com:8443/api/v3", "https://api.example.com:8443/acme/project.git"),
    ],
)
def test_a_delivery_cannot_choose_where_git_sends_the_token(api_url, expected):
    assert clone_url(Source(name="acme/project", clone_url="https://elsewhere.invalid/x.git"), api_url) == expected
