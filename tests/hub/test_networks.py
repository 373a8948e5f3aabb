"""Certificates, proxies, filters, slow lines and logins, as real machines have them."""

import os
import socket
import ssl
import subprocess
import sys

import pytest
import trustme

from hubruns.core.errors import TokenError
from hubruns.hub.adapter import CERTIFICATE_VARIABLES
from hubruns.hub.connection import Connection
from tests.logs import ROOT, run_files
from tests.loopback import Hub
from tests.loopback.proxy import Proxy
from tests.loopback.routes import Reply


@pytest.fixture
def inspected(monkeypatch, tmp_path):
    """A Hub with one repo, behind TLS whose root certificate is in the file `.root`."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "localhost").configure_cert(context)
    monkeypatch.setattr("hubruns.hub.connection.FIRST_PAUSE", 0.002)
    for name in CERTIFICATE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    with Hub(tls=context) as hub:
        hub.root = str(tmp_path / "root.pem")
        authority.cert_pem.write_to_path(hub.root)
        hub.add("student/a", run_files(3.0))
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub


def in_new_process(*arguments, **variables):
    """The client reads some settings only once in a process."""
    command = [sys.executable, "-m", "hubruns", *arguments]
    return subprocess.run(command, env={**os.environ, **variables}, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_root_certificate_in_any_of_the_usual_variables_is_trusted(inspected, board, monkeypatch, variable):
    monkeypatch.setenv(variable, inspected.root)
    assert board("--env", "Toy").rows["student/a"]["value"] == 3
    assert {request.host for request in inspected.log} == {"hub", "storage"}


def test_the_systems_certificates_are_trusted(inspected, board, monkeypatch):
    monkeypatch.setattr(
        ssl.SSLContext, "set_default_verify_paths", lambda c: c.load_verify_locations(inspected.root)
    )
    assert list(board("--env", "Toy").rows) == ["student/a"]


def test_an_unknown_certificate_is_refused_by_name(inspected, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mistyped.pem"))
    said = cli("fetch", "student/a", token="student", code=1).said
    assert "certificate is not trusted" in said and "set SSL_CERT_FILE" in said
    assert "mistyped.pem is not a readable file" in said and inspected.log == []


def test_a_certificate_for_another_host_is_refused(inspected, cli, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(inspected.root)
    monkeypatch.setenv("SSL_CERT_FILE", inspected.root)
    with Hub(tls=context) as other:
        monkeypatch.setenv("HF_ENDPOINT", other.url)
        assert "mismatch" in cli("fetch", "student/a", code=1).said and other.log == []


def test_a_proxy_with_a_login_is_used(inspected, cli, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", inspected.root)
    with Proxy(login="me:secret") as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:wrong-secret@{proxy.address}")
        said = cli("fetch", "student/a", code=1).said
        assert "the proxy answered 407" in said and "HTTPS_PROXY" in said and "secret" not in said
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:secret@{proxy.address}")
        monkeypatch.setenv("NO_PROXY", "localhost")
        assert "Mean reward" in cli("fetch", "student/a").stdout and proxy.hosts == {"127.0.0.1"}


def test_a_file_host_that_the_proxy_refuses_is_named(inspected, cli, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", inspected.root)
    with Proxy(blocked={"localhost"}) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.address)
        said = cli("fetch", "student/a", code=1).said
        assert "Large files come from localhost" in said and "the proxy answered 403" in said
        assert "Mean reward" in cli("fetch", "student/a", "--no-events").stdout


@pytest.mark.parametrize("fault", [403, "drop", Reply(200, b"<html>Blocked.</html>"), "closed port"])
def test_a_blocked_file_host_is_no_passing_outage_and_is_soon_left_alone(hub, board, fault):
    for i in range(20):
        hub.add(f"u{i:02}/toy", run_files(seed=i))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if fault == "closed port":
            hub.storage_url = f"http://localhost:{closed.getsockname()[1]}"
        hub.fail("/blobs/", fault)
        result = board("--env", "Toy", "--jobs", "2", code=1)
    assert len(result.unranked) == 20 and len(hub.requests("resolvers")) <= 10 * 3
    for each in result.unranked.values():
        assert "localhost" in each["reason"] and "--no-events" in each["fix"] and "later" not in each["fix"]


def test_a_file_host_that_fails_in_passing_is_not_called_blocked(hub, cli):
    hub.add("student/a", run_files())
    hub.fail("/blobs/", 503)
    said = cli("fetch", "student/a", code=1).said
    assert "localhost failed (answered 503)" in said and "Run again later" in said


@pytest.mark.parametrize(
    ("where", "how"),
    [("/resolve-cache/.*u0.*status", "trickle"), ("u0/toy/resolve/.*status", "trickle-headers")],
)
def test_a_download_that_trickles_costs_only_its_repo(hub, board, monkeypatch, where, how):
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
    for i in range(2):
        hub.add(f"u{i}/toy", run_files(seed=i))
    hub.fail(where, how)
    result = board("--env", "Toy", code=1)
    assert list(result.rows) == ["u1/toy"] and "stalled" in result.unranked["u0/toy"]["reason"]


def test_a_listing_that_trickles_is_asked_for_again(hub, board, monkeypatch):
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
    hub.add("student/a", run_files())
    hub.fail("GET /api/models", "trickle", times=1)
    assert list(board("--env", "Toy").rows) == ["student/a"] and len(hub.requests("api")) == 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HTTP_PROXY", "http://me:secret@[bad"),
        ("HTTP_PROXY", "http://me:secret@127.0.0.1:port"),
        ("ALL_PROXY", "gopher://me:secret@127.0.0.1:1"),
        ("HF_ENDPOINT", "127.0.0.1:1"),
        ("HF_HUB_DOWNLOAD_TIMEOUT", "soon"),
    ],
)
def test_a_setting_that_cannot_be_used_is_named(hub, cli, monkeypatch, name, value):
    Connection(print)  # The client is imported with sound settings, as in a notebook.
    monkeypatch.setenv(name, value)
    said = cli("fetch", "student/a", code=1).said
    assert name in said and "secret" not in said


def test_settings_that_the_client_itself_rejects_give_a_message(hub, tmp_path):
    (tmp_path / "token").write_bytes(b"\xff\xfeh\0f\0")
    hub.add("student/a", run_files())
    for arguments, variables, words in (
        (["store"], {"HF_HUB_ETAG_TIMEOUT": "0.5", "HUBRUNS_STORE": ""}, "rejects one of its HF_"),
        (["fetch", "student/a"], {"HF_TOKEN_PATH": str(tmp_path / "token")}, "cannot log in"),
    ):
        done = in_new_process(*arguments, **variables)
        assert done.returncode == 1 and words in done.stderr and "Traceback" not in done.stderr


def test_a_token_that_is_renewed_during_a_run_is_taken_up(hub, cli, monkeypatch):
    hub.add("student/a", run_files(), private=True)

    def renew():
        hub.users["hf_renewed"] = hub.users.pop("hf_student")
        os.environ["HF_TOKEN"] = "hf_renewed"

    hub.fail("/blobs/", renew, times=1)
    assert "Mean reward" in cli("fetch", "student/a", token="student").stdout
    assert hub.log[-1].token == "hf_renewed"


def test_the_token_is_taken_afresh_even_if_nothing_refuses_it(hub, cli, monkeypatch):
    monkeypatch.setattr("hubruns.hub.connection._TOKEN_SECONDS", 0)
    hub.add("student/a", run_files())
    hub.fail("/blobs/", lambda: os.environ.update(HF_TOKEN="hf_organiser"), times=1)
    cli("fetch", "student/a", token="student")
    assert (hub.log[0].token, hub.log[-1].token) == ("hf_student", "hf_organiser")


def test_whoami_is_asked_once_whatever_it_answers(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_student_read")
    connection = Connection(print)
    assert connection.account() == connection.account() == ("student", True)
    monkeypatch.setenv("HF_TOKEN", "hf_revoked")
    connection = Connection(print)
    for _ in range(2):
        with pytest.raises(TokenError):
            connection.account()
    assert [request.status for request in hub.log] == [200, 401]
