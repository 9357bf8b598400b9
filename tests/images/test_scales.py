"""Images on another scale than the rest, and images too small for distinct crops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sktexstats import ContrastiveStatSelector, extract_crop_statistics, studies
from sktexstats.datasets import make_scenes
from sktexstats.images._scales import find_off_scale
from sktexstats.segmentation import make_scene_pairs


def off_scale(peaks):
    return sorted(find_off_scale(peaks, [f"file {index}" for index in range(len(peaks))]))


@given(st.integers(10, 3000), st.floats(-12, 12), st.sampled_from([10, 16, 255, 1 / 10, 1 / 16]))
def test_planted_images_are_found_in_any_unit(count, power, factor):
    peaks = 10**power * np.random.default_rng(count).uniform(0.45, 1, count)
    assert off_scale([*peaks, 0]) == []
    peaks[: count // 10] *= factor
    assert off_scale(peaks) == list(range(count // 10))
    peaks[count // 10 : count // 2] *= factor
    with pytest.raises(ValueError, match="(?s)different scales.*file 0.*check_scale=False"):
        off_scale(peaks)


def test_a_wide_range_of_exposures_is_one_scale():
    assert off_scale(np.geomspace(0.01, 1, 30)) == []
    assert off_scale([*np.geomspace(0.003, 0.06, 30), 0.9]) == [30]


def test_extraction_refuses_or_skips(textures):
    images = [textures[0], 10 * textures[1], textures[2]]
    with pytest.raises(ValueError, match="Image 1 has pixels up to"):
        extract_crop_statistics(images)
    with pytest.warns(UserWarning, match="Image 1 has pixels up to"):
        assert set(extract_crop_statistics(images, on_error="skip")[1]) == {0, 2}
    assert len(extract_crop_statistics(images, check_scale=False)[1]) == 15
    assert len(extract_crop_statistics(images, preprocess=lambda x: x / x.max())[1]) == 15


def test_studies_leave_them_out(textures):
    images, selector = [*textures[:5], textures[5] / 16], ContrastiveStatSelector(max_epochs=2)
    with pytest.warns(UserWarning, match="Image 5 has pixels up to"):
        result = studies.depletion_study(images, n_runs=1, selector=selector)
    assert result.skipped == ["Image 5"]
    assert set(result.original.y) == set(result.depleted.y) == set(range(5))
    scenes = make_scenes(3, random_state=0)
    with pytest.warns(UserWarning, match="Image 2 has pixels up to"):
        pairs = make_scene_pairs([*scenes.images[:2], 255 * scenes.images[2]], scenes.segmentations)
    assert set(pairs.groups) == {0, 1}


def test_crops_that_are_near_copies_stop_a_study(textures):
    images, selector = textures[:6, :140, :140], ContrastiveStatSelector(max_epochs=2)
    with pytest.raises(ValueError, match=r"near copies. Lower size \(--size\) to 102"):
        studies.ranking_study(images)
    assert len(studies.ranking_study(images, size=102, n_runs=1, selector=selector).y) == 30


def test_hot_pixels_neither_make_nor_hide_a_scale(textures):
    images = textures[:10] / 16
    images[:4, 7, 7] = [0.1, 0.2, 0.4, 1]
    assert len(extract_crop_statistics(images)[1]) == 50
    with pytest.raises(ValueError, match="Image 10 has pixels up to"):
        extract_crop_statistics([*images, textures[10]])
