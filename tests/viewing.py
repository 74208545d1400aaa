"""Runs `gputap view`, and asks it what its page does."""
import http.client
import json
import subprocess
from urllib.parse import parse_qs, urlencode, urlsplit

from harness import GPUTAP, TIMEOUT, options_for, wait_until

TILE_COLUMNS = 256


class Viewer:
    def __init__(self, arguments, **options):
        self.process = subprocess.Popen([GPUTAP, "view", *map(str, arguments)], **options_for(**options))
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        parts = urlsplit(self.url)
        self.port, self.token = parts.port, parse_qs(parts.query)["token"][0]

    def request(self, target, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        connection.request("GET" if body is None else "POST", target, body, headers)
        reply = connection.getresponse()
        self.headers = reply.headers
        return reply.status, reply.read().decode()

    def attempt(self, what, body=None, **values):
        status, text = self.request(f"/api/{what}?{urlencode({'token': self.token, **values})}", body)
        return status, json.loads(text)

    def ask(self, what, body=None, **values):
        status, answer = self.attempt(what, body, **values)
        assert status == 200, answer
        return answer

    def ready(self):
        wait_until(lambda: all(run["error"] or run["has_model"] and run["has_report"] for run in self.ask("state")))
        assert not any(run["error"] for run in self.ask("state"))
        return self

    def tracks(self, kind):
        return [track for track in self.ask("layout")["tracks"] if track["kind"] == kind]

    def names(self, labels):
        return {label[0]: label[2] for label in self.ask("labels", ids=",".join(map(str, set(labels))))}

    def runs(self, track, level, tiles):
        """Each row's runs as (row, begin, end, label, count, busy). A slice that lies in several tiles comes once."""
        rows = [track["first_row"] + 2 * depth for depth in range(track["rows"])]
        found = set()
        answer = self.ask("tiles", level=level, rows=",".join(map(str, rows)), tiles=",".join(map(str, tiles)))
        for at, numbers in enumerate(answer):
            begin = 0
            for step, ns, label, count, busy in zip(*[iter(numbers)] * 5):
                begin += step
                found.add((rows[at // len(tiles)], begin, begin + ns, label, count, busy if count > 1 else ns))
        return sorted(found)

    def slices(self, track):
        """All of them, as (row, begin, end, name)."""
        found = []
        for row in range(track["first_row"], track["first_row"] + 2 * track["rows"], 2):
            time = 0
            while each := self.ask("around", row=row, time=time)[1]:
                found.append(each)
                time = each["begin"] + 1
        names = self.names(each["label"] for each in found)
        return [(each["row"], each["begin"], each["end"], names[each["label"]]) for each in found]

    def find(self, words):
        return self.ask("search", words=words, time=0, row=0)

    def event(self, row, begin):
        """Its facts, its line, and the begins of the events that it has links to."""
        data = self.ask("event", row=row, begin=begin)
        about = data["about_table"][data["abouts"][0]]
        links = {role: sum(data["begins"][:data[role][0] + 1]) for role in ("launches", "awaited", "ahead") if data[role][0]}
        return {"facts": dict(about["facts"]), "site": about["site"] and data["frames"][about["site"]][1:3],
                "step": data["steps"][0], "share": data["permille_of_peak"][0] / 1000, "linked": len(data["rows"]) - 1, **links}

    def stop(self):
        """Its exit status, and what it said."""
        self.process.terminate()
        said = self.process.communicate()[1]
        return self.process.returncode, said
