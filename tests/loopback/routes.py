"""The loopback Hub's answers, after huggingface_hub's source and the Hub's documentation."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs, quote, unquote, urlencode

import yaml

from tests.loopback.repos import Repo, is_lfs, iso, metadata, oid

ID = r"(?P<id>[^/]+/[^/]+?)"
API = rf"/api/(?P<kind>model|space)s/{ID}"
BLOB = r"(?P<name>\w+)/(?P<size>\d+)/(?P<sha>\w+)/.*"
PLACEHOLDER = b"<html><body><h1>Welcome to your static Space!</h1></body></html>"


@dataclass
class Reply(Exception):
    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)


def refusal(status, code=None, message="Refused"):
    return Reply(
        status, {"error": message}, {"X-Error-Message": message} | ({"X-Error-Code": code} if code else {})
    )


def answer(hub, request):
    try:
        if request.token and request.host == "hub" and request.token not in hub.users:
            raise refusal(401, message="Invalid credentials in Authorization header")
        for host, method, pattern, route in ROUTES:
            found = re.fullmatch(pattern, request.path)
            if found and (host, method) == (request.host, request.method.replace("HEAD", "GET")):
                return route(hub, request, **{k: v and unquote(v) for k, v in found.groupdict().items()})
        raise refusal(404, message="No such route")
    except Reply as reply:
        return reply


def may_read(hub, request, repo):
    return not repo.private or hub.users.get(request.token) == repo.id.split("/")[0]


def find(hub, request, kind, id):
    if kind != "space" and (new := hub.renamed.get(id.lower())):
        target = request.path.replace(id, new, 1) + (
            f"?{urlencode(request.query, doseq=True)}" if request.query else ""
        )
        raise Reply(307, headers={"Location": target})
    repo = (hub.spaces if kind == "space" else hub.repos).get(id.lower())
    if repo is None or not may_read(hub, request, repo):
        raise refusal(404 if request.token else 401, "RepoNotFound", "Repository not found")
    if repo.disabled:
        raise refusal(403, message="Access to this resource is disabled.")
    return repo


def commit_of(repo, revision):
    commit = repo.at(revision or "main")
    if commit is None and revision:
        raise refusal(404, "RevisionNotFound", "Invalid rev id")
    return commit


def paged(hub, request, items):
    start = int(request.query.get("cursor", ["0"])[0])
    following = urlencode({**request.query, "cursor": start + hub.page_size}, doseq=True)
    link = {"Link": f'<{hub.url}{request.path}?{following}>; rel="next"'}
    return items[start : start + hub.page_size], link if start + hub.page_size < len(items) else {}


def described(repo, commit, request):
    try:
        return repo.describe(commit, request.query.get("expand"), "blobs" in request.query)
    except KeyError as error:
        raise refusal(400, message=f"Invalid option for expand: {error}") from None


def list_models(hub, request):
    author = request.query.get("author", [""])[0].lower()
    repos = [
        repo
        for key, repo in sorted(hub.repos.items())
        if may_read(hub, request, repo)
        and author in ("", key.split("/")[0])
        and set(request.query.get("filter", [])) <= set(repo.all_tags(repo.head))
        and key not in hub.unlisted
    ]
    page, link = paged(hub, request, repos)
    return Reply(200, [described(repo, repo.head, request) for repo in page], link)


def info(hub, request, kind, id, revision):
    repo = find(hub, request, kind, id)
    return Reply(200, described(repo, commit_of(repo, revision), request))


def entry(commit, path):
    data = commit.files[path]
    last = commit
    while last.parent and last.parent.files.get(path) == data:
        last = last.parent
    changed = {"id": last.sha, "title": "Upload", "date": iso(last.time)}
    return {"type": "file", "path": path, "size": len(data), "oid": oid(path, data), "lastCommit": changed}


def tree(hub, request, kind, id, revision):
    commit = commit_of(find(hub, request, kind, id), revision)
    return Reply(200, [entry(commit, path) for path in commit.files])


def paths_info(hub, request, kind, id, revision):
    commit = commit_of(find(hub, request, kind, id), revision)
    form = parse_qs(request.body.decode())
    entries = [entry(commit, path) for path in form["paths"] if path in commit.files]
    expanded = form.get("expand", [""])[0].lower() == "true"
    return Reply(200, [each if expanded else {**each, "lastCommit": None} for each in entries])


def commits(hub, request, kind, id, revision):
    page, link = paged(hub, request, list(commit_of(find(hub, request, kind, id), revision).history()))
    rows = [{"id": c.sha, "date": iso(c.time), "title": "Upload", "message": "", "authors": []} for c in page]
    return Reply(200, rows, link)


def resolve(hub, request, kind, id, revision, path):
    repo = find(hub, request, kind, id)
    if repo.gated and hub.users.get(request.token) != repo.id.split("/")[0]:
        raise refusal(403 if request.token else 401, "GatedRepo", "Access to this model is restricted.")
    commit = commit_of(repo, revision)
    if path not in commit.files:
        raise refusal(404, "EntryNotFound", "Entry not found")
    data = commit.files[path]
    name = oid(path, data)
    hub.blobs[name] = data
    size = repo.size(path, data)
    headers = {"X-Repo-Commit": commit.sha, "X-Linked-Etag": f'"{name}"'}
    where = f"{name}/{size}/{commit.sha}/{quote(repo.id, safe='')}/{quote(path, safe='')}"
    if is_lfs(path, len(data)):
        return Reply(
            302, headers={**headers, "X-Linked-Size": size, "Location": f"{hub.storage_url}/blobs/{where}"}
        )
    return Reply(307, headers={**headers, "Location": f"/api/resolve-cache/{where}"})


def blob(hub, request, name, size, sha):
    headers = {"ETag": f'"{name}"', "X-Repo-Commit": sha}
    return Reply(200, hub.blobs[name], {**headers, "Content-Length": size})


def whoami(hub, request):
    if not request.token:
        raise refusal(401, message="Invalid username or password.")
    return Reply(200, {"type": "user", "name": hub.users[request.token], "orgs": []})


def validate(hub, request):
    try:
        card = metadata(json.loads(request.body)["content"])
        if card.get("license", "mit") not in ("mit", "apache-2.0"):
            raise KeyError("license")
        for model in card.get("model-index") or []:
            for result in model["results"]:
                needed = [
                    model["name"],
                    result["task"]["type"],
                    result["dataset"]["type"],
                    result["dataset"]["name"],
                ]
                needed += [(metric["type"], metric["value"]) for metric in result["metrics"]]
    except (yaml.YAMLError, KeyError, TypeError) as error:
        return Reply(400, {"errors": [{"message": f"{error} is not valid"}], "warnings": []})
    return Reply(
        200, {"errors": [], "warnings": [] if card else [{"message": "empty or missing yaml metadata"}]}
    )


def writable(hub, request, kind, id, revision):
    repo, user = find(hub, request, kind, id), hub.users.get(request.token)
    own_pull = revision.startswith("refs/pr/") and repo.pulls[int(revision[8:]) - 1]["author"]["name"] == user
    if not (user == repo.id.split("/")[0] or own_pull or (user and "create_pr" in request.query)):
        raise refusal(
            403, message="Forbidden: pass `create_pr=1` as a query parameter to create a Pull Request"
        )
    return repo


def preupload(hub, request, kind, id, revision):
    commit = writable(hub, request, kind, id, revision).at(revision)
    present = commit.files if commit else {}
    files = [
        {
            "path": (path := file["path"]),
            "uploadMode": "lfs" if is_lfs(path, file["size"]) else "regular",
            "shouldIgnore": False,
            "oid": oid(path, present[path]) if path in present else None,
        }
        for file in json.loads(request.body)["files"]
    ]
    return Reply(200, {"files": files})


def lfs_batch(hub, request, kind, id):
    objects = json.loads(request.body)["objects"]
    for each in objects:
        if each["oid"] not in hub.blobs:
            each["actions"] = {"upload": {"href": f"{hub.storage_url}/upload/{each['oid']}"}}
    return Reply(200, {"transfer": "basic", "objects": objects})


def lfs_upload(hub, request, name):
    if hashlib.sha256(request.body).hexdigest() != name:
        raise refusal(400, message="Checksum mismatch")
    hub.blobs[name] = request.body
    return Reply()


def create_commit(hub, request, kind, id, revision):
    repo = writable(hub, request, kind, id, revision)
    header, *lines = map(json.loads, request.body.splitlines())
    parent = header["value"].get("parentCommit")
    changes = {}
    for line in lines:
        value = line["value"]
        if line["key"] == "file":
            changes[value["path"]] = base64.b64decode(value["content"])
        else:
            changes[value["path"]] = hub.blobs[value["oid"]] if line["key"] == "lfsFile" else None
    page, pull = f"{hub.url}/{'spaces/' * (kind == 'space')}{repo.id}", None
    if "create_pr" in request.query:
        number = len(repo.pulls) + 1
        repo.pulls.append(
            {
                "num": number,
                "title": header["value"]["summary"],
                "author": {"name": hub.users[request.token]},
                "status": "open",
                "isPullRequest": True,
                "createdAt": iso(repo.created),
                "repo": {"name": repo.id, "type": kind},
            }
        )
        commit = repo.commit(changes, ref=f"refs/pr/{number}", parent=repo.at(parent or revision))
        pull = f"{page}/discussions/{number}"
    elif parent and parent != repo.at(revision).sha:
        raise refusal(412, message="A commit has happened since. Please refresh and try again.")
    else:
        commit = repo.commit(changes, ref=revision)
    return Reply(
        200, {"commitUrl": f"{page}/commit/{commit.sha}", "commitOid": commit.sha, "pullRequestUrl": pull}
    )


def discussions(hub, request, kind, id):
    pulls = [
        pull
        for pull in find(hub, request, kind, id).pulls
        if request.query.get("author", [pull["author"]["name"]]) == [pull["author"]["name"]]
        and request.query.get("status", [pull["status"]]) == [pull["status"]]
    ]
    return Reply(200, {"count": len(pulls), "start": 0, "discussions": pulls})


def create_repo(hub, request):
    asked = json.loads(request.body)
    id = f"{asked['organization']}/{asked['name']}"
    if hub.users.get(request.token) != asked["organization"]:
        raise refusal(403, message="You don't have the rights to create a space under this namespace")
    exists = id.lower() in hub.spaces
    if not exists:
        hub.spaces[id.lower()] = Repo(id, hub.now, sdk=asked["sdk"])
        hub.spaces[id.lower()].commit(
            {"README.md": b"---\nsdk: static\n---\n", "index.html": PLACEHOLDER, "style.css": b"a{}"}
        )
    return Reply(409 if exists else 200, {"url": f"{hub.url}/spaces/{id}"})


ROUTES = [
    ("hub", "GET", "/api/models", list_models),
    ("hub", "GET", "/api/whoami-v2", whoami),
    ("hub", "GET", "/api/resolve-cache/" + BLOB, blob),
    ("hub", "GET", API + "(?:/revision/(?P<revision>.+))?", info),
    ("hub", "GET", API + "/tree/(?P<revision>[^/]+)/?", tree),
    ("hub", "GET", API + "/commits/(?P<revision>.+)", commits),
    ("hub", "GET", API + "/discussions", discussions),
    (
        "hub",
        "GET",
        rf"/(?:(?P<kind>space)s/|datasets/)?{ID}/resolve/(?P<revision>[^/]+)/(?P<path>.+)",
        resolve,
    ),
    ("hub", "POST", API + "/paths-info/(?P<revision>.+)", paths_info),
    ("hub", "POST", API + "/preupload/(?P<revision>.+)", preupload),
    ("hub", "POST", API + "/commit/(?P<revision>.+)", create_commit),
    ("hub", "POST", "/api/validate-yaml", validate),
    ("hub", "POST", "/api/repos/create", create_repo),
    ("hub", "POST", rf"/(?:(?P<kind>space)s/)?{ID}\.git/info/lfs/objects/batch", lfs_batch),
    ("storage", "GET", "/blobs/" + BLOB, blob),
    ("storage", "PUT", "/upload/(?P<name>.+)", lfs_upload),
]
