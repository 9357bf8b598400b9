"""The ways in which GDAL, and so most geographic software, says that pixels hold no data."""

import re
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from sktexstats._utils import Shape, sidecars_of

from ._raster import NoData, Raster, Unusable, storage_for


def find_no_data(page: Any) -> NoData | None:
    """Read a TIFF page's tags: one value for each band, or else one value for all bands."""
    by_band = re.search(r'"NODATA_VALUES"[^>]*>([^<]+)', page.tags.valueof("GDAL_METADATA", ""))
    declared = by_band[1] if by_band else page.tags.valueof("GDAL_NODATA")
    if declared is None:
        return None
    values = np.array(declared.replace(",", ".").split(), float)
    # In unsigned data the value is mostly 0, which one band of a dark pixel can hold by chance.
    return NoData(values, in_all_bands=bool(by_band) or page.dtype.kind == "u")


def find_mask_pages(page: Any, shape: Shape) -> tuple[np.ndarray, ...]:
    """Read the masks that lie within a TIFF page, or between it and the next picture."""
    pages = page.parent.pages
    later = (pages[number].aspage() for number in range(page.treeindex[0] + 1, len(pages)))
    own = [*(page.pages or ()), *takewhile(lambda one: one.is_mask or one.is_reduced, later)]
    return tuple(_read_mask(one) for one in own if one.is_mask and one.shaped[2:4] == shape)


def with_sidecars(raster: Raster, path: Path) -> Raster:
    """Add what the files beside an image say about its missing pixels."""
    for sidecar in sidecars_of(path):
        if sidecar.suffix.lower() == ".msk":
            with tifffile.TiffFile(sidecar) as tiff:
                mask = _read_mask(tiff.pages.first)
            if mask.shape[:2] != raster.samples.shape[:2]:
                raise Unusable(f"has a mask of another size beside it, {sidecar.name}.")
            raster = raster._replace(masks=(*raster.masks, mask))
        elif re.search(rb"<NoDataValue|NODATA_VALUES", sidecar.read_bytes()):
            raise Unusable(
                f"has its no-data value in {sidecar.name}, which cannot be read here. Copy the "
                "image to a TIFF with gdal_translate, which puts the value in the file."
            )
    return raster


def _read_mask(page: Any) -> np.ndarray:
    """Return ``(h, w, 1)`` or ``(h, w, bands)`` values, which are 0 where pixels are missing."""
    planes = page.asarray(out=storage_for(page.nbytes)).reshape(page.shaped)[:, 0]
    return np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
