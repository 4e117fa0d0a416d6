"""A whole study as it is deployed: behind nginx with TLS and a path prefix, with a recruiter."""

import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from ibcore_web import study
from tests.web.clicking import fill, practise, submit
from tests.web.simulated import Server

CONSENT = """
You will:

- watch games
- rank <b>agents</b>

See [the sheet](https://example.org/sheet), not [this](javascript:alert(1)) ![or](https://example.org/p.png).
"""
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        location /lab/study/ {{ proxy_pass {upstream}/; }}
    }}
}}
"""


@pytest.fixture
def recruiter():
    """A stand-in recruiting site. It links to its `invitation`, and keeps what it is `asked`."""

    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append((self.path, self.headers["Referer"]))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(
                f'<a href="{site.invitation}?survey_code=A%261">Take part</a>'.encode()
            )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        site.asked, site.address = [], f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever).start()
        yield site
        site.shutdown()


@pytest.fixture
def deployed(ranking_file, recruiter):
    if not (shutil.which("nginx") and shutil.which("openssl")):
        pytest.skip("nginx or openssl is not on the PATH")
    folder = ranking_file.parent
    common = f'''[study]
recruiter_parameter = "SURVEY_CODE"
completion_url = "{recruiter.address}/credit?code={{id}}"
consent = """{CONSENT}"""
'''
    ranking_file.write_text(
        common + "[ranking]" + ranking_file.read_text().partition("[ranking]")[2]
    )
    certificate = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1"
    certificate += " -keyout key.pem -out cert.pem"
    subprocess.run(certificate.split(), cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with Server(ranking_file) as server:
        (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=server.root))
        with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            while proxy.poll() is None and not (folder / "nginx.pid").exists():
                time.sleep(0.01)
            public = f"https://127.0.0.1:{port}/lab/study"
            recruiter.invitation = server.invitation.replace(server.root, public)
            yield server
            proxy.terminate()


def test_a_recruited_person_takes_part_and_is_credited(page, deployed, recruiter):
    for query in ("", "?SURVEY_CODE=", "?SURVEY_CODE=%SURVEY_CODE%", "?SURVEY_CODE={{%PID%}}"):
        page.goto(recruiter.invitation + query)
        expect(page.locator("main")).to_contain_text("does not carry your participant id")
    page.goto(recruiter.address)
    page.get_by_text("Take part").click()
    expect(page.get_by_role("listitem")).to_have_text(["watch games", "rank <b>agents</b>"])
    assert page.locator("main img, main [href^=javascript]").count() == 0
    expect(page.get_by_role("link", name="the sheet")).to_have_attribute("target", "_blank")
    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Begin").click()
    fill(page)
    practise(page)
    submit(page, "Start a game")
    page.keyboard.press("End")
    fill(page, "Save my notes")
    page.get_by_role("button", name="Give my ranking").click()
    for colour in ("Green", "Orange", "Pink"):
        page.locator(".unranked").get_by_text(colour).click()
    submit(page, "Submit my ranking")
    fill(page)
    page.get_by_role("link", name="Complete the study").click()
    page.wait_for_url("**/credit*")
    assert ("/credit?code=A%261", None) in recruiter.asked
    people = study.tables(deployed.file.with_suffix(".sqlite"))["participants"]
    assert people[["recruiter", "finished"]].to_numpy().tolist() == [["A&1", True]]
