"""TIFF files, in any layout, as their tags declare them."""

from typing import IO, Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffPage

from ._pillow import pillow_raster
from ._raster import MAX_BANDS, Color, Raster, Unusable, check_pixel_count, choose_frame, full_range
from ._tiff_gaps import find_hidden

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

_N_COLORS: dict[int, int] = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
# tifffile leaves these colour spaces unconverted.
_CONVERTED_BY_PILLOW = (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB)
_INDEXED = (PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISWHITE)
_ALPHAS: dict[int, Any] = {
    EXTRASAMPLE.ASSOCALPHA: "premultiplied",
    EXTRASAMPLE.UNASSALPHA: "straight",
}


def read_tiff(file: IO[bytes], frame: int | None, color: Color) -> Raster:
    with tifffile.TiffFile(file) as tiff:
        if frame is None and (tiff.is_imagej or tiff.is_ome) and _is_multichannel(tiff):
            return _read_channels(tiff.series[0], color)
        pages = [page.aspage() for page in tiff.pages]
        pictures = [page for page in pages if not page.is_mask and not page.is_reduced]
        if not pictures:  # A camera's file starts with its thumbnail, and nests the picture.
            nested = [child.aspage() for child in pages[0].pages or ()]
            pictures = [max([*pages, *nested], key=lambda page: page.size)]
        # ImageJ and tifffile can store a whole stack behind the first page's tags.
        n_stacked = tiff.series[0].size // pages[0].size if len(pages) == 1 else 1
        frames = [
            (page, stacked, depth)
            for page in pictures
            for stacked in range(max(n_stacked, 1))
            for depth in range(page.imagedepth)
        ]
        page, stacked, depth = frames[choose_frame(len(frames), frame)]
        check_pixel_count((page.imagelength, page.imagewidth), load=page.samplesperpixel - 1)
        if page.photometric in _CONVERTED_BY_PILLOW and page.bitspersample == 8:
            with Image.open(file) as picture:
                picture.seek(pages.index(page))
                return pillow_raster(picture)
        _check_layout(page)
        stored = tiff.series[0].asarray() if stacked else page.asarray()
        planes = stored.reshape(-1, *page.shaped)[stacked, :, depth]
        samples = np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        masks = [mask for mask in pages if mask.is_mask and mask.shape == samples.shape[:2]]
        hidden = find_hidden(page, samples, masks if len(frames) == 1 else [])
        raster = _interpret(page, samples)._replace(hidden=hidden)
        return raster.upright(page.tags.valueof("Orientation"))


def _is_multichannel(tiff: tifffile.TiffFile) -> bool:
    """Whether the pages are the channels of one picture, as microscopes save them."""
    first, *others = tiff.series
    return (
        not others and first.axes == "CYX" and len(first.pages) > 1 and first.shape[0] <= MAX_BANDS
    )


def _read_channels(series: Any, color: Color) -> Raster:
    if color != "bands":
        raise Unusable(
            f'holds {series.shape[0]} channels. Pass color="bands" (--bands) for all, or choose '
            "one with load_image(path, frame=0)."
        )
    check_pixel_count(series.shape[1:], load=series.shape[0])
    return Raster(np.moveaxis(series.asarray(), 0, -1), 1, full_range(series.dtype))


def _check_layout(page: TiffPage) -> None:
    if page.photometric not in _N_COLORS:
        kind = getattr(page.photometric, "name", page.photometric)
        raise Unusable(f"is a TIFF in the colour space {kind}. Save it as RGB or grey.")
    if page.dtype is None or page.dtype.kind not in "buif":
        raise Unusable(f"is a TIFF of {page.dtype} samples. Save it as integers or floats.")
    if page.samplesperpixel > MAX_BANDS:
        raise Unusable(f"has {page.samplesperpixel} bands; the limit is {MAX_BANDS}.")
    end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
    if end > page.parent.filehandle.size:
        raise Unusable("is cut short.")


def _interpret(page: TiffPage, samples: np.ndarray) -> Raster:
    n_colors, white = _N_COLORS[page.photometric], full_range(samples.dtype)
    if white is not None and isinstance(page.bitspersample, int):
        white = 2**page.bitspersample - 1
    colors, extras = samples[..., :n_colors], samples[..., n_colors:]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        if white is None:
            raise Unusable(f"is min-is-white, but {samples.dtype} has no value for black.")
        samples = np.dstack([colors ^ samples.dtype.type(white), extras])
    elif page.photometric == PHOTOMETRIC.PALETTE and not _is_display_table(page):
        widened = extras.astype(np.uint16) * np.uint16(65535 // (white or 1))
        samples = np.dstack([_palette(page)[colors[..., 0].astype(np.intp)], widened])
        n_colors, white = 3, 65535
    elif page.photometric == PHOTOMETRIC.SEPARATED and page.tags.valueof("InkSet", 1) != 1:
        n_colors = 1  # Inks other than CMYK are mere bands.
    has_extras = samples.shape[-1] > n_colors and page.extrasamples
    alpha = _ALPHAS.get(page.extrasamples[0]) if has_extras else None
    indices = colors[..., 0] if page.photometric in _INDEXED else None
    return Raster(samples, n_colors, white, alpha, indices=indices)


def _is_display_table(page: TiffPage) -> bool:
    """ImageJ saves a measurement's lookup table as a palette. Unlike a picture's, it is smooth."""
    return page.parent.is_imagej and np.abs(np.diff(_palette(page) / 65535, axis=0)).mean() < 0.02


def _palette(page: TiffPage) -> np.ndarray:
    colors = np.asarray(page.colormap, np.uint16).reshape(3, -1).T
    # Many programs put 8-bit colours in just one byte of the 16-bit entries.
    if colors.max() < 256:
        return colors * 257
    return colors if (colors % 256).any() else colors // 256 * 257
