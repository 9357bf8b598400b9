"""TIFF files. tifffile's series and axes say which pictures a file holds."""

import math
import re
from typing import IO, Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from ._gdal import find_mask_pages, find_no_data
from ._pillow import pillow_raster
from ._raster import (
    MAX_BANDS,
    Color,
    Raster,
    Unusable,
    check_pixel_count,
    choose_frame,
    full_range,
    storage_for,
)

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_N_COLORS: dict[int, int] = {
    **dict.fromkeys((PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE), 1),
    **dict.fromkeys((PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB), 3),
    PHOTOMETRIC.SEPARATED: 4,
}
_ALPHAS = EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA
# What slide scanners call the small pictures that they store beside the slide.
_SIDE_PICTURE = re.compile(r"\b(thumbnail|label|macro|map|overview|probability)\b", re.IGNORECASE)


def read_tiff(file: IO[bytes], frame: int | None, color: Color) -> Raster:
    """Read one picture, with all its channels."""
    with tifffile.TiffFile(file) as tiff:
        frames = [(one, i) for one in _find_pictures(tiff) for i in range(_count_frames(one))]
        if frames[0][0].kind == "generic":  # tifffile has grouped these pages by their shape.
            frames.sort(key=lambda entry: entry[0][min(entry[1], len(entry[0]) - 1)].offset)
        sizes = _axis_sizes(frames[0][0])
        if len(frames) == 1 and "C" in sizes and frame is not None and color != "bands":
            return _read_frame(frames[0][0], 0, choose_frame(sizes["C"], frame))
        series, number = frames[choose_frame(len(frames), frame)]
        if (n_channels := _axis_sizes(series).get("C", 1)) > 1 and color != "bands":
            remedy = ", or choose one with load_image(path, frame=0)" * (len(frames) == 1)
            raise Unusable(
                f'holds {n_channels} channels. Pass color="bands" (--bands) for all{remedy}.'
            )
        return _read_frame(series, number)


def read_tiff_page(file: IO[bytes], number: int) -> Raster:
    """Read one page, which is what Pillow calls a frame."""
    with tifffile.TiffFile(file) as tiff:
        return _read_frame(tifffile.TiffPageSeries([tiff.pages[number].aspage()]), 0)


def _find_pictures(tiff: tifffile.TiffFile) -> list[Any]:
    """List this file's series, without masks, thumbnails, labels and reduced copies."""
    # tifffile takes any page of half the size for a reduced copy. Only a tiled one needs no flag.
    levels = [
        level
        for one in tiff.series
        for level in (one.levels if one.kind == "generic" else [one])
        if level is one or not (level.keyframe.is_tiled or level.keyframe.is_subifd)
    ]
    found: list[Any] = [one for one in levels if not one.keyframe.is_mask]
    if tiff.is_ome:  # Its description can list the pages of other files, which may be absent.
        is_here = [[page is not None and page.parent is tiff for page in one] for one in found]
        if any(any(pages) and not all(pages) for pages in is_here):
            raise Unusable(
                "is one part of an OME set, whose other parts are in other files. Save the whole "
                "picture as one file, or read the set with tifffile.imread and pass the array."
            )
        found = [one for one, pages in zip(found, is_here, strict=True) if all(pages)]
    largest = max(found, key=lambda one: one.keyframe.size)
    return [
        one
        for one in found
        if one is largest or not (one.keyframe.is_reduced or _SIDE_PICTURE.search(one.name))
    ]


def _axes(series: Any) -> str:
    """Name each axis: Y and X, S and C for bands, and any other letter for frames."""
    # tifffile stores an (h, w, bands) array that is not RGB as h pages, each a few pixels wide.
    is_array = series.axes == "QYX" and series.shape[2] <= MAX_BANDS < series.shape[0]
    return "YXS" if is_array else series.axes


def _axis_sizes(series: Any) -> dict[str, int]:
    return dict(zip(_axes(series), series.shape, strict=True))


def _count_frames(series: Any) -> int:
    return series.size // math.prod(_axis_sizes(series).get(axis, 1) for axis in "YXCS")


def _read_frame(series: Any, number: int, channel: int | None = None) -> Raster:
    axes, sizes = _axes(series), _axis_sizes(series)
    n_channels = sizes.get("C", 1) if channel is None else 1
    shape = sizes.get("Y", 1), sizes.get("X", 1), n_channels * sizes.get("S", 1)
    if shape[2] > MAX_BANDS:
        raise Unusable(f"has {shape[2]} bands; the limit is {MAX_BANDS}.")
    check_pixel_count(shape[:2], load=shape[2] - 1)

    index: list[Any] = [slice(None)] * len(axes)
    for place in reversed([place for place, axis in enumerate(axes) if axis not in "YXCS"]):
        number, index[place] = divmod(number, series.shape[place])
    if channel is not None:
        index[axes.index("C")] = channel
    page, stored = _decode(series, tuple(index))
    kept = [axis for axis, part in zip(axes, index, strict=True) if isinstance(part, slice)]
    samples = stored.transpose([kept.index(axis) for axis in "YXCS" if axis in kept]).reshape(shape)

    raster = _interpret(page, samples)
    return raster._replace(
        masks=find_mask_pages(page, shape[:2]),
        no_data=find_no_data(page),
        orientation=page.tags.valueof("Orientation"),
    )


def _decode(series: Any, index: tuple[Any, ...]) -> tuple[TiffPage, np.ndarray]:
    """Return ``series.asarray()[index]`` and its first page. Other pages are not decoded."""
    counts = np.cumprod([1, *series.shape]).tolist()
    # The leading axes count pages, unless a whole stack lies behind the first page's tags.
    n_leading = counts.index(len(series)) if len(series) in counts else 0
    numbers = np.arange(counts[n_leading]).reshape(series.shape[:n_leading])[index[:n_leading]]
    page = series[int(numbers.flat[0])].aspage()
    _check_layout(page)
    if _needs_pillow(page):
        with Image.open(page.parent.filehandle) as picture:
            picture.seek(page.index)
            return page, pillow_raster(picture).samples
    if (no_data := find_no_data(page)) is not None:  # tifffile fills absent tiles with this.
        series.keyframe.nodata = no_data.values[0]
    out = storage_for(series.nbytes * numbers.size // counts[n_leading])
    if numbers.size == counts[n_leading]:
        return page, series.asarray(out=out)[index]
    stored = series.asarray(key=numbers.ravel().tolist(), out=out)
    return page, stored.reshape(*numbers.shape, *series.shape[n_leading:])[..., *index[n_leading:]]


def _needs_pillow(page: TiffPage) -> bool:
    """tifffile converts other colour spaces to RGB only within JPEG data."""
    is_jpeg = page.compression == COMPRESSION.JPEG and page.axes == "YXS"
    return page.photometric == PHOTOMETRIC.CIELAB or (
        page.photometric == PHOTOMETRIC.YCBCR and not is_jpeg
    )


def _check_layout(page: TiffPage) -> None:
    if page.photometric not in _N_COLORS or (_needs_pillow(page) and page.bitspersample != 8):
        kind = getattr(page.photometric, "name", page.photometric)
        raise Unusable(f"is a TIFF in the colour space {kind}. Save it as RGB or grey.")
    if page.dtype is None or page.dtype.kind not in "buif":
        raise Unusable(f"is a TIFF of {page.dtype} samples. Save it as integers or floats.")
    has_alpha = any(kind in _ALPHAS for kind in page.extrasamples)
    if page.compression == COMPRESSION.LERC and (page.dtype.kind == "f" or has_alpha):
        raise Unusable(
            "is compressed with LERC, which marks missing pixels in a way that tifffile does not "
            "report. Save it with another compression, such as DEFLATE."
        )
    end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
    if end > page.parent.filehandle.size:
        raise Unusable("is cut short.")


def _interpret(page: TiffPage, samples: np.ndarray) -> Raster:
    """Say what the ``(h, w, bands)`` samples stand for."""
    n_colors, white = _N_COLORS[page.photometric], full_range(samples.dtype)
    if white is not None and isinstance(page.bitspersample, int):
        white = 2**page.bitspersample - 1
    if n_colors > samples.shape[2] or page.tags.valueof("InkSet", 1) != 1:
        n_colors = 1  # One channel of several, or inks other than CMYK.
    has_alpha = samples.shape[2] == n_colors + 1 and set(page.extrasamples) & set(_ALPHAS)
    raster = Raster(samples, n_colors, white, "declared" if has_alpha else None)
    if page.parent.is_imagej:  # Its lookup table only says how to show a measurement.
        return raster._replace(calibration=_find_calibration(page.parent.imagej_metadata or {}))
    if page.photometric == PHOTOMETRIC.PALETTE:
        return raster._replace(palette=_palette(page), n_colors=3)
    if page.photometric != PHOTOMETRIC.MINISWHITE:
        return raster
    if white is None:
        raise Unusable(f"is min-is-white, but {samples.dtype} has no value for black.")
    return raster._replace(palette=np.arange(white, -1, -1, dtype=np.float32)[:, None] / white)


def _find_calibration(imagej: dict[str, Any]) -> tuple[float, float] | None:
    """ImageJ stores signed and calibrated pixels as unsigned ones, with a function to undo that."""
    if "cf" not in imagej:
        return None
    if imagej["cf"] != 0:
        raise Unusable(
            "has an ImageJ calibration that is not a straight line. In ImageJ, convert the image "
            "to 32-bit, which applies the calibration, and save it again."
        )
    return imagej["c0"], imagej["c1"]


def _palette(page: TiffPage) -> np.ndarray:
    colors = np.asarray(page.colormap, np.float32).reshape(3, -1).T
    # Many programs put 8-bit colours in just one byte of the 16-bit entries.
    if colors.max() < 256:
        return colors / 255
    return colors / (65535 if (colors % 256).any() else 255 * 256)
