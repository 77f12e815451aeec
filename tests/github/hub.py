"""A mock of GitHub's API for issues, comments and reviews, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from urllib.parse import parse_qs, urlsplit

BOT = "github-actions[bot]"
TOKEN = "token-for-the-mock"
PAGE = 100


class Hub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = self.links = f"http://127.0.0.1:{self.server_port}"
        self.issues, self.comments, self.requests = [], [], []
        self.reviews, self.commits, self.events = [], [], []
        self.pull_request, self.access = {}, {}
        self.login = BOT
        self.faults = {}  # by method and page: a status, a body and headers, or a list of those
        self.acts_despite_faults = False
        self.ids = count(1000)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def comment(self, body, login=BOT, on=7):
        user = login and {"login": login}
        self.comments.append({"id": next(self.ids), "body": body, "user": user, "on": on})
        return self.comments[-1]

    def issue(self, body, login=BOT, **fields):
        identity = {"id": next(self.ids), "number": len(self.issues) + 1, "user": {"login": login}}
        self.issues.append({**identity, "body": body, "state": "open", **fields})
        return self.issues[-1]

    def review(self, login="maintainer", **fields):
        self.access.setdefault(login, "write")
        review = {"user": {"login": login, "type": "User"}, "state": "APPROVED"}
        review |= {"body": "loopctl accept", "submitted_at": "2026-01-02T00:00:00Z"}
        self.reviews.append(review | {"commit_id": self.pull_request["head"]["sha"]} | fields)

    def answer(self, method, path, fields):
        match method, path.removeprefix("/repos/team/shop/").split("/"):
            case "GET", ["pulls", "7"]:
                return self.pull_request
            case "GET", ["pulls", "7", "reviews" | "commits" as kind]:
                return getattr(self, kind)[:250]
            case "GET", ["issues", "7", "events"]:
                return self.events
            case "GET", ["collaborators", login, "permission"]:
                return {"permission": self.access[login]}
            case "GET", ["issues"]:
                return [issue for issue in reversed(self.issues) if issue["state"] == "open"]
            case "GET", ["issues", number, "comments"]:
                return [comment for comment in self.comments if comment["on"] == int(number)]
            case "POST", ["issues"]:
                return self.issue(login=self.login, **fields)
            case "POST", ["issues", number, "comments"]:
                return self.comment(fields["body"], self.login, int(number))
            case "PATCH", ["issues", "comments", id]:
                [post] = (comment for comment in self.comments if comment["id"] == int(id))
            case "PATCH", ["issues", number]:
                post = self.issues[int(number) - 1]
        post.update(fields)
        return post


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        hub, url = self.server, urlsplit(self.path)
        page = int(parse_qs(url.query).get("page", [1])[0])
        fields = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        hub.requests.append((self.command, page))
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send(401, '{"message": "Bad credentials"}')
        if len(fields.get("body", "")) > 65_536:
            return self.send(422, '{"message": "Body is too long"}')
        if fault := hub.faults.get((self.command, page)):
            if hub.acts_despite_faults:
                hub.answer(self.command, url.path, fields)
            return self.send(*(fault.pop(0) if isinstance(fault, list) else fault))
        found, link = hub.answer(self.command, url.path, fields), ""
        if isinstance(found, list):
            if len(found) > page * PAGE:
                at = f"{hub.links}{url.path}?page="
                link = f'<{at}1>; rel="first", <{at}{page + 1}>; rel="next"'
            found = found[(page - 1) * PAGE : page * PAGE]
        return self.send(201 if self.command == "POST" else 200, json.dumps(found), {"Link": link})

    do_GET = do_POST = do_PATCH = serve

    def send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
