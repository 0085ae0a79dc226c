import argparse

from oftrack_model.cli.flags import add_settings, given_settings
from oftrack_model.settings import ROAD_CLASSES, Settings


def parse(*words):
    parser = argparse.ArgumentParser()
    add_settings(parser)
    return Settings.resolve(given_settings(parser.parse_args(words)))


def test_flags_override_the_file_which_overrides_the_preset(tmp_path):
    (tmp_path / "a.yaml").write_text("preset: driving\nhold_s: 2\nmax_lost_s: 5\n")
    settings = parse("--config", str(tmp_path / "a.yaml"), "--max-lost-s", "3", "--detect-every", "auto", "--no-reid")
    assert (settings.classes, settings.hold_s, settings.max_lost_s) == (ROAD_CLASSES, 2, 3)
    assert (settings.detect_every, settings.reid) == (0, False)


def test_no_flag_gives_the_defaults():
    assert parse() == Settings()
