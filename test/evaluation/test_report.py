import base64
from html.parser import HTMLParser

import cv2
import numpy as np


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text

    def photos(self):
        uris = [each["src"] for tag, each in self.tags if tag == "img" and each["src"].startswith("data:image/jpeg")]
        return [cv2.imdecode(np.frombuffer(base64.b64decode(uri.split(",")[1]), np.uint8), 1) for uri in uris]


def test_the_page_shows_the_mistakes_and_keeps_names_as_text(evaluate, walk, flawed, tmp_path):
    name = '_<script x="1">$\\oops$ & co.txt'
    other = tmp_path / name
    other.write_bytes((walk / "gt/gt.txt").read_bytes())
    figures = evaluate(flawed, other, "--truth", walk, "--report", tmp_path / "report")
    page = Page(tmp_path / "report/index.html")
    assert name in page.text and f"{figures['HOTA']:.2f}" in page.text
    assert "person 1 goes from track 7 to track 8 at frame 31, 3.000 s" in page.text
    assert "person 2 has no track at frame 11, 1.000 s; 5 frames" in page.text
    assert not {"script", "link"} & {tag for tag, _ in page.tags}
    assert all(each["src"].startswith("data:") for _, each in page.tags if "src" in each)
    assert sum(tag == "rect" for tag, _ in page.tags) == 5 + 2
    assert len(page.photos()) == 4 + 5
    assert all(photo[60:140, 85:115].std() > 40 for photo in page.photos())  # the person, not the plain ground


def test_a_page_needs_neither_labels_nor_images_nor_tracks(evaluate, flawed, tmp_path):
    (tmp_path / "empty.txt").touch()
    evaluate(flawed, tmp_path / "empty.txt", "--report", tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert "track 9, frames 16 to 40" in page.text and not page.photos()
