"""Choosing columns, what that costs, and what a column says of itself."""

import numpy as np
import pytest
from helpers import SETS, assert_close
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sktexstats import GridPooling, SteerableStatsTransformer
from sktexstats.pyramid import Spectrum


@settings(max_examples=60)
@given(st.sampled_from(SETS), st.booleans(), st.integers(1, 30), st.integers(0, 999))
def test_a_subset_equals_those_columns_of_the_whole(colored, statistics, color, count, seed):
    rng = np.random.default_rng(seed)
    image = colored[: rng.integers(64, 80), :80].astype(float)
    shared = {"color": color, "boundary": str(rng.choice(["wrap", "zero", "reflect"]))}
    whole = SteerableStatsTransformer(statistics, **shared).set_output(transform="pandas")
    table = whole.transform([image])
    names = rng.choice(table.columns, count, replace=False)
    part = SteerableStatsTransformer(statistics, include=names, **shared)
    assert part.get_feature_names_out().tolist() == [name for name in table if name in names]
    assert_allclose(part.transform([image]), table[part.get_feature_names_out()], 1e-8, 1e-14)


@pytest.mark.parametrize(
    ("include", "n_planes"),
    [
        ("pixel", 0),
        ("magnitude_mean 2 1 red_green", 2),
        ("magnitude_mean 2 1", 6),
        ("phase_correlation 1 er (0, 3) achromatic", 2),
        ("color_lowpass 3 (achromatic, blue_yellow)", 2),
        (["magnitude_correlation (1, 2) 3 red_green", "magnitude_mean 2 3 red_green"], 4),
        (["magnitude_mean 1 0 achromatic", "color_phase 1 3 (red_green, blue_yellow)"], 4),
    ],
)
def test_only_the_needed_planes_are_filtered(colored, monkeypatch, include, n_planes):
    counts, planes = [], Spectrum.planes

    def counted(*arguments):
        parts = planes(*arguments)
        counts.extend(part.shape[:3].numel() for part in parts)
        return parts

    monkeypatch.setattr(Spectrum, "planes", counted)
    SteerableStatsTransformer(color=True, include=include).transform([colored[:64, :64]])
    assert sum(counts) == n_planes


@pytest.mark.parametrize(
    ("parameters", "count"),
    [
        ({"include": "spectral"}, 137),
        ({"include": "pixel"}, 6),
        ({"include": "order=pixel"}, 16),
        ({"include": {"higher", "pixel_mean"}, "exclude": "magnitude_autocorrelation"}, 169),
        ({"color": True, "include": "pixel_mean"}, 3),
        ({"color": True, "exclude": ["red_green", "blue_yellow"]}, 705),
    ],
)
def test_the_language(parameters, count):
    transformer = SteerableStatsTransformer("herrera_esposito", **parameters)
    assert len(transformer.get_feature_names_out()) == len(transformer.get_feature_info()) == count


def test_a_colour_name_says_what_it_needs():
    with pytest.raises(ValueError, match="color=True"):
        SteerableStatsTransformer(include="pixel_mean red_green").get_feature_names_out()


def test_names_from_pooled_columns_select_just_those(photos):
    images, pooling = photos[:, :96, :96], GridPooling(64)
    whole = SteerableStatsTransformer(pooling=pooling).set_output(transform="pandas")
    table = whole.fit_transform(images)
    names = table.columns[[3, 160, 170, 590]]
    part = SteerableStatsTransformer(pooling=pooling, include=names).fit(images)
    assert part.get_feature_info().index.tolist() == names.tolist()
    assert_close(part.transform(images), table[names], part)
    rest = SteerableStatsTransformer(pooling=pooling, exclude=names).fit(images)
    assert rest.get_feature_names_out().tolist() == table.columns.drop(names).tolist()
    with pytest.raises(ValueError, match="'row 9' is no window"):
        part.set_params(include="pixel @ row 9").fit(images)


@pytest.mark.parametrize("angle", [0, 45, 90, 135])
def test_the_angle_is_that_of_the_stripes_on_the_screen(oriented, angle):
    down, right = np.indices((128, 128))
    across = np.cos(np.radians(angle)) * down + np.sin(np.radians(angle)) * right
    grating = np.sin(2 * np.pi * across / 8) * np.outer(*[np.hanning(128)] * 2)
    transformer = SteerableStatsTransformer(oriented)
    info = transformer.get_feature_info().assign(value=transformer.transform([grating])[0])
    best = info.query("kind == 'energy' and scale == 2").dropna(subset="angle").nlargest(1, "value")
    assert best["angle"].item() == angle
    assert "period 8 px" in best["description"].item()


def test_every_column_describes_itself(statistics):
    info = SteerableStatsTransformer(statistics, color=True).get_feature_info()
    assert info.columns[:4].tolist() == ["group", "order", "scale", "orientation"]
    assert info.index.is_unique
    assert info["description"].is_unique
    assert set(info["kind"]) <= {"mean", "energy", "shape", "correlation", "bound"}
    assert info["second_channel"].count() == 3 * (7 if statistics == "invariant" else 37)
    has_lag = info["group"].str.contains("autocorrelation|end_stop")
    assert info["lag_rows"].notna().equals(has_lag)


def test_two_orientations_and_a_lag():
    info = SteerableStatsTransformer("portilla_simoncelli").get_feature_info()
    pair = info.loc["scale_correlation (2, 3) (1, 3)"]
    assert pair[["scale", "orientation", "second_orientation", "angle"]].tolist() == [2, 1, 3, 45]
    lagged = info.loc["magnitude_autocorrelation 2 0 (1, -3)"]
    assert lagged[["lag_rows", "lag_columns"]].tolist() == [1, -3]
    assert lagged["description"].endswith("with itself, 2 px down and 6 px left.")


def test_phase_scrambling_keeps_just_the_spectral_columns(photos):
    image = photos[0].astype(float)
    phases = np.angle(np.fft.fft2(np.random.default_rng(0).normal(size=image.shape)))
    scrambled = np.fft.ifft2(np.fft.fft2(image) * np.exp(1j * phases)).real
    spectral = SteerableStatsTransformer("portilla_simoncelli", include="spectral")
    assert_close(*spectral.transform([image, scrambled]), spectral, 1e-6)


def test_an_iterator_of_names_is_refused():
    with pytest.raises(ValueError, match="Pass a list"):
        SteerableStatsTransformer(exclude=iter(["pixel"])).get_feature_names_out()
