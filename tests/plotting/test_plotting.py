import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib.colors import to_rgb

from sktexstats import SteerableStatsTransformer, plotting
from sktexstats.pyramid import SteerablePyramid


def test_each_group_has_its_own_colour_and_its_mean(statistics):
    info = SteerableStatsTransformer(statistics, color=True).get_feature_info()
    info["shapley_rank"] = np.random.default_rng(0).permutation(len(info)) + 1
    _, ax = plotting.make_figure(size=(6, 4))
    assert plotting.plot_group_ranks(info, ax=ax) is ax
    means = info.groupby("group")["shapley_rank"].mean().sort_values()
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(means.tolist())
    colors = [bar.get_facecolor()[:3] for bar in ax.patches]
    assert colors == [to_rgb(plotting.GROUP_COLORS[group]) for group in means.index]
    assert len(set(colors)) == len(colors)


def test_correlation_map_clusters_related_columns():
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    X = np.column_stack([a, b, np.exp(a), 0 * a, b**3])
    shown = plotting.plot_correlation_map(X, ["pixel"] * 5).images[0].get_array()
    assert np.isclose(np.diag(shown, 1), 1).sum() == 2


def test_embedding_shows_each_chosen_image_once():
    y = np.arange(30).repeat(5)
    ax = plotting.plot_embedding(np.random.default_rng(0).normal(size=(150, 4)), y, n_images=12)
    assert [len(points.get_offsets()) for points in ax.collections] == [5] * 12


def test_image_grids(photos):
    assert len(plotting.plot_pyramid(SteerablePyramid(3)(torch.tensor(photos[0]))).images) == 14
    ax = plotting.plot_syntheses(photos[:2], photos[1:], titles=["$a^$", "b"])
    ax.figure.canvas.draw()
    assert len(ax.images) == 4
    with pytest.raises(ValueError, match="3 originals but 1"):
        plotting.plot_syntheses(photos, photos[:1])


def test_accuracy_is_labelled_in_percent():
    table = pd.DataFrame({"statistics": ["a+b", "a+b", "c"], "accuracy": [0.7, 0.8, 0.9]})
    assert [text.get_text() for text in plotting.plot_accuracy(table).texts] == ["75.0", "90.0"]


def test_a_map_lies_over_its_windows(colored):
    image = colored[:70, :101]
    texture_map = SteerableStatsTransformer().transform_map(image, 20, 10)
    ax = plotting.plot_map(texture_map, "end_stop 1 0", image)
    picture, overlay = ax.images
    assert tuple(overlay.get_extent()) == (4.5, 94.5, 64.5, 4.5)
    assert np.array_equal(overlay.get_array(), texture_map["end_stop 1 0"])
    assert np.allclose(picture.get_array(), image.mean(-1))
    ax = plotting.plot_map(texture_map, np.resize(["$b^$", "a"], 54))
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$b^$", "a"]
    with pytest.raises(ValueError, match="the map is of"):
        plotting.plot_map(texture_map, "pixel_mean", image[1:])


def test_extremes_show_each_source_once_on_one_scale():
    levels = np.array([5, 0, 1, 9, 8, 3, 7, 4.0])
    images = levels[:, None, None] * np.ones((8, 20, 20)) / 1000
    values = pd.DataFrame({"$level^$": levels}, index=list("abcdefgh"))
    ax = plotting.plot_extremes(images, values, y=[0, 1, 1, 2, 2, 3, 4, 5], n_each=2)
    ax.figure.canvas.draw()
    assert [9 * one.get_array().mean() for one in ax.images] == pytest.approx([0, 3, 7, 9])
    with pytest.raises(ValueError, match="8 images, but values has 7"):
        plotting.plot_extremes(images, levels[1:])


def test_every_statistic_is_a_point_on_its_groups_row(photos, statistics):
    transformer = SteerableStatsTransformer(statistics).set_output(transform="pandas")
    X = transformer.transform(photos[:2, :64, :64])
    ax = plotting.plot_statistics(X, transformer)
    labels = np.array([label.get_text() for label in ax.get_yticklabels()])
    sizes, rows = np.array([points.get_offsets() for points in ax.collections]).T
    groups = transformer.get_feature_info()["group"].str.replace("_", " ")
    assert all(map(str.startswith, labels[rows[:, 0].round().astype(int)], groups))
    assert np.array_equal(np.sign(sizes.T), np.sign(X))
    assert abs(sizes).max() == 1
    assert (
        len(plotting.plot_statistics(X.iloc[0, :5], transformer).collections[0].get_offsets()) == 5
    )
    with pytest.raises(ValueError, match="does not describe"):
        plotting.plot_statistics(X.assign(label=1), transformer)
