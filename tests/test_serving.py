import socket

import pytest
from fastapi.testclient import TestClient

from polarcore import serving
from polarcore.errors import PolarcoreError


def client(host=serving.LOOPBACK, url="http://127.0.0.1:8000"):
    app = serving.create_app(host)
    app.post("/save")(lambda: "saved")
    return TestClient(app, base_url=url)


def test_own_page_is_answered_with_protective_headers():
    response = client().post("/save", headers={"origin": "http://127.0.0.1:8000"})
    assert response.json() == "saved"
    assert response.headers["content-security-policy"].startswith("default-src 'self'")


def test_other_sites_are_refused():
    assert client().post("/save", headers={"origin": "http://other.test"}).status_code == 403
    assert client(url="http://other.test").post("/save").status_code == 400


def test_any_name_reaches_a_server_opened_to_the_network():
    assert client("0.0.0.0", "http://lab.test").post("/save").status_code == 200


def test_oversized_request_is_refused():
    assert client().post("/save", content=bytes(serving.MAX_REQUEST_BYTES + 1)).status_code == 413


def test_routes_are_not_listed():
    assert {client().get(path).status_code for path in ("/docs", "/redoc", "/openapi.json")} == {404}


def test_taken_port_is_a_clear_error():
    with socket.create_server((serving.LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(PolarcoreError, match=f"port {port} is in use.*--port"):
            serving.serve(serving.create_app(), print, port=port)
