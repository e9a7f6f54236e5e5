"""The App: installations, tokens and webhook deliveries."""

from tests.fake_github import shapes
from tests.fake_github.auth import covers
from tests.fake_github.routing import REPO, ApiError, Response, found, link, paginate, require, route


@route("GET", "/app", "jwt")
def get_app(request):
    return shapes.app(request.github, request.github.app.login)


@route("GET", "/app/installations", "jwt")
def list_installations(request):
    github = request.github
    return paginate(request, github.installations.values(), lambda each: shapes.installation(github, each))


@route("GET", "/app/installations/{installation_id}", "jwt")
def get_installation(request, installation_id):
    return shapes.installation(request.github, found(request.github.installations.get(installation_id)))


@route("GET", f"{REPO}/installation", "jwt")
def get_repository_installation(request, repo):
    return shapes.installation(request.github, found(repo.installation))


@route("POST", "/app/installations/{installation_id}/access_tokens", "jwt")
def create_token(request, installation_id):
    github, asked = request.github, request.json
    installation = found(github.installations.get(installation_id))
    if installation.suspended:
        raise ApiError(403, "This installation has been suspended")
    permissions = (asked.get("permissions") or github.app.permissions) | {"metadata": "read"}
    granted = all(covers(github.app.permissions.get(name), level) for name, level in permissions.items())
    require(granted, "The permissions requested are not granted to this installation.")
    repositories = installation.repositories
    if wanted := {*asked.get("repositories", ()), *asked.get("repository_ids", ())}:
        repositories = [repo for repo in repositories if {repo.name, repo.id} & wanted]
        require(len(repositories) == len(wanted), "A repository does not exist or is not accessible.")
    token = github.issue_token(
        "installation",
        github.app.login,
        permissions=permissions,
        repositories=repositories,
        expires=github.now() + github.token_lifetime,
        app_id=github.app.id,
        installation=installation,
    )
    answer = {"token": token.text, "expires_at": shapes.timestamp(token.expires), "permissions": permissions}
    return Response(201, answer)


@route("GET", "/installation/repositories", "token")
def list_repositories(request):
    return paginate(request, request.token.repositories, shapes.repository, "repositories")


@route("GET", "/app/hook/deliveries", "jwt")
def list_deliveries(request):
    cursor = float(request.query.get("cursor", "inf"))
    deliveries = [each for each in request.github.hooks.deliveries if each.id < cursor]
    if wanted := request.query.get("status"):
        codes = range(400, 600) if wanted == "failure" else range(200, 400)
        deliveries = [each for each in deliveries if each.status in codes]
    deliveries.sort(key=lambda each: -each.id)
    page = deliveries[: min(int(request.query.get("per_page", 30)), request.github.max_page_size)]
    headers = {"Link": link(request, "next", cursor=page[-1].id)} if len(page) < len(deliveries) else {}
    return Response(200, [_delivery(each) for each in page], headers)


@route("GET", "/app/hook/deliveries/{delivery_id}", "jwt")
def get_delivery(request, delivery_id):
    delivery = _find_delivery(request, delivery_id)
    sent = {"headers": request.github.hooks.signed(delivery.event)[1], "payload": delivery.event.payload}
    return _delivery(delivery) | {"request": sent, "response": {"headers": None, "payload": None}}


@route("POST", "/app/hook/deliveries/{delivery_id}/attempts", "jwt")
def redeliver(request, delivery_id):
    request.github.hooks.redeliver(_find_delivery(request, delivery_id))
    return Response(202, {})


def _find_delivery(request, delivery_id):
    return found(next((each for each in request.github.hooks.deliveries if each.id == delivery_id), None))


def _delivery(delivery):
    event = delivery.event
    failure = f"Invalid HTTP Response: {delivery.status}" if delivery.status else "failed to connect to host"
    return {
        "id": delivery.id,
        "guid": event.guid,
        "event": event.name,
        "action": event.action,
        "delivered_at": shapes.timestamp(delivery.at),
        "redelivery": delivery.redelivery,
        "duration": 0.01,
        "status": "OK" if 200 <= delivery.status < 300 else failure,
        "status_code": delivery.status,
        "installation_id": event.payload["installation"]["id"],
        "repository_id": event.payload.get("repository", {}).get("id"),
    }
