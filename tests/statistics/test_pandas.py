"""Rows stay with their images when the input is a shuffled pandas table."""

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline, make_union

import sktexstats as sk
from sktexstats.segmentation import make_scene_pairs

MEAN = sk.SteerableStatsTransformer(n_scales=1, include="pixel_mean")


@pytest.fixture(params=["numbers", "names", "repeats"])
def table(tmp_path, request):
    """Flat images, whose grey level is also in the column ``level``."""
    levels = np.arange(12) * 20
    for level in levels:
        Image.new("L", (20, 20), int(level)).save(tmp_path / f"{level}.png")
    index = {"numbers": range(12), "names": list("abcdefghijkl"), "repeats": [0, 1, 2] * 4}
    columns = {"path": [str(tmp_path / f"{level}.png") for level in levels], "level": levels / 255}
    return pd.DataFrame(columns, index[request.param]).sample(frac=1, random_state=0)


@pytest.mark.parametrize("paths", ["path", ["path"]])
def test_each_method_returns_the_inputs_index(table, paths):
    with config_context(transform_output="pandas"):
        found = [MEAN.fit_transform(table[paths]), MEAN.transform(table[paths])]
        found.append(make_union(MEAN, "drop").fit_transform(table[paths]))
    found.append(sk.extract_image_statistics(table[paths], MEAN))
    found.append(sk.extract_crop_statistics(table[paths], MEAN, size=8)[0].iloc[::5])
    for rows in found:
        assert_array_equal(rows.index, table.index)
        assert_allclose(rows.iloc[:, 0], table["level"], atol=1e-6)


def test_a_skipped_image_takes_its_label_with_it(table):
    table.iloc[3, 0] = "absent.png"
    with pytest.warns(UserWarning, match="Skipped 1 of 12"):
        rows = sk.extract_image_statistics(table["path"], MEAN, on_error="skip")
    assert_array_equal(rows.index, table.index.delete(3))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("paths", ["path", ["path"]])
def test_a_column_transformer_within_nested_validation(table, paths, output, routing):
    with config_context(transform_output=output, enable_metadata_routing=routing):
        union = make_union(MEAN, sk.SteerableStatsTransformer(n_scales=1, include="pixel_moment2"))
        columns = make_column_transformer((union, paths), ("passthrough", ["level"]))
        mean, _, level = np.asarray(columns.fit_transform(table)).T
        assert_allclose([mean, level], [table["level"]] * 2, atol=1e-6)

        model = make_pipeline(make_column_transformer((MEAN, paths)), Ridge())
        search = GridSearchCV(model, {"ridge__alpha": [1e-6, 1]}, cv=2)
        outer = KFold(2, shuffle=True, random_state=0)
        assert cross_validate(search, table, table["level"], cv=outer)["test_score"].min() > 0.999


def test_a_series_of_masks(photos):
    left = np.indices((64, 64))[1] < 20
    masks = pd.Series([left, ~left], index=["left", "right"])
    with config_context(transform_output="pandas"):
        rows = MEAN.transform_regions(photos[0, :64, :64], masks)
    assert rows.loc["right", "pixel_mean"] == pytest.approx(photos[0, :64, 20:64].mean())


def test_pairs_find_their_regions_by_position():
    scenes = sk.datasets.make_scenes(2, random_state=0)
    lists = list(scenes.images), list(scenes.segmentations)
    series = [pd.Series(one, index=[1, 0]) for one in lists]
    pairs = make_scene_pairs(*series, transformer=MEAN)
    assert_array_equal(pairs.get_patch(0, *series), pairs.get_patch(0, *lists))


def test_the_guides_remedy_for_lightgbm(textures, statistics):
    transformer = sk.SteerableStatsTransformer(statistics, color=True)
    rows = transformer.set_output(transform="pandas").transform(textures[:4, :64, :64])
    renamed = rows.rename(columns=lambda name: name.replace(",", ""))
    assert len(LGBMClassifier(n_estimators=1, verbose=-1).fit(renamed, [0, 0, 1, 1]).classes_) == 2


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_a_progress_bar_under_any_backend(table, backend, capsys):
    with joblib.parallel_config(backend=backend):
        rows = sk.extract_image_statistics(table["path"], MEAN, n_jobs=2, verbose=1)
    assert_allclose(rows["pixel_mean"], table["level"], atol=1e-6)
    assert "12/12" in capsys.readouterr().err
