"""The one stand-in for GitHub: stateful, on loopback, over real git repositories.

Tests drive it as users would (`FakeGitHub`, `FakeRepository`, `FakePull`, `FakeRun`), and Pawl talks to it over HTTP.
Every module in `routes/` is loaded, so a new endpoint is one decorated function. Only `contract` and `fixtures` need
more than Pawl's own dependencies, so the demo can use the rest.
"""
