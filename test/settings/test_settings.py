from dataclasses import asdict

import pytest

from oftrack_model import OFTrackError, Settings
from oftrack_model.settings import PRESETS
from oftrack_model.settings.network import NetworkSettings


def test_a_preset_yields_to_a_file_and_a_file_to_what_is_given(tmp_path):
    (tmp_path / "own.yaml").write_text("preset: paper\nsection: 4\ndetect-every: 2\n")
    settings = Settings.resolve({"config": tmp_path / "own.yaml", "detect_every": 3})
    assert (settings.mode, settings.section, settings.detect_every, settings.fps) == ("section", 4, 3, Settings().fps)


def test_a_default_that_is_given_overrides_the_preset():
    settings = Settings.resolve({"preset": "driving", "classes": "", "detect_every": "auto"})
    assert settings.classes == () and settings.detect_every == 0


def test_an_empty_file_changes_nothing(tmp_path):
    (tmp_path / "own.yaml").write_text("# nothing yet\n")
    assert Settings.resolve({"config": tmp_path / "own.yaml"}) == Settings()


@pytest.mark.parametrize("preset", PRESETS)
def test_resolved_settings_resolve_to_themselves(preset):
    settings = Settings.resolve({"preset": preset})
    assert Settings.resolve(asdict(settings)) == settings


def test_a_misspelt_preset_gets_a_suggestion():
    with pytest.raises(OFTrackError, match="did you mean 'driving'"):
        Settings.resolve({"preset": "drivng"})


def test_tuning_searches_only_values_that_are_allowed():
    for name, declared in Settings.options().items():
        if declared.search:
            assert declared.low <= declared.search[0] < declared.search[1] <= declared.high, name


@pytest.mark.parametrize(("values", "message"), [({"steps_px": "4,8"}, "four values"), ({"width": 30}, "multiple of")])
def test_a_network_that_cannot_be_built_is_refused(values, message):
    with pytest.raises(OFTrackError, match=message):
        NetworkSettings.of(values)
