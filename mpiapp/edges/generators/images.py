"""Two-label segmentation as a minimum cut, after Boykov and Jolly. Pixels are 1 to n, in C order."""

import math
from collections.abc import Callable

import numpy as np

from mpiapp.edges.chunks import EdgeChunk
from mpiapp.edges.generators.blocks import Arrays, Part, Recipe, arcs, random
from mpiapp.errors import InputError

#: The capacity of a data term that is as strong as the whole range of grey.
UNIT = 100
#: The grey levels of the background and of the objects, in a range from 0 to 1.
DARK, LIGHT = 0.3, 0.7
#: A photograph has little noise: with weaker links, its data terms alone would settle most pixels.
PICTURE_SMOOTHNESS = 50
#: Pixels whose noise has one seed.
TILE = 1 << 14

#: The grey levels of a range of pixels.
Grey = Callable[[int, int], np.ndarray]


def image(
    seed: int, side: int | None, dimensions: int, noise: float, smoothness: float, picture: str | None
) -> Recipe:
    if picture is not None:
        try:
            pixels = np.lib.format.open_memmap(picture, "r")
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {picture} as a .npy array: {error}") from None
        recipe = _picture(pixels, smoothness, picture)
        recipe.files = (picture,)
        return recipe
    shape = (side or (1000 if dimensions == 2 else 100),) * dimensions
    grey = _noisy_blobs(seed, shape, noise)
    return _segmentation(shape, grey, (DARK + LIGHT) / 2, max(2 * noise, 0.1), smoothness)


def picture_graph(pixels: np.ndarray, smoothness: float = 1.0) -> Arrays:
    """The graph of `generate image --picture` for an array of grey levels. Needs no MPI."""
    return _picture(np.asarray(pixels), smoothness, "the picture").arrays()


def _picture(pixels: np.ndarray, smoothness: float, name: str) -> Recipe:
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif" or not pixels.size:
        raise InputError(
            f"{name} must be a 2-D or 3-D array of numbers, not {pixels.dtype} of {pixels.shape}"
        )
    low, high = float(pixels.min()), float(pixels.max())
    if not 0 < high - low < math.inf:
        raise InputError(f"{name} must have finite grey levels that are not all the same")

    def grey(start: int, stop: int) -> np.ndarray:
        return (pixels.flat[start:stop].astype(np.float64) - low) / (high - low)

    middle = (float(pixels.mean(dtype=np.float64)) - low) / (high - low)
    return _segmentation(pixels.shape, grey, middle, 0.15, PICTURE_SMOOTHNESS * smoothness)


def _noisy_blobs(seed: int, shape: tuple[int, ...], noise: float) -> Grey:
    """Light where a sum of random waves is positive, dark elsewhere, with Gaussian noise over both."""
    rng = random(seed, "waves")
    frequencies = rng.normal(0, 16 / shape[0], (8, len(shape)))
    phases = rng.uniform(0, 2 * np.pi, 8)

    def tile(start: int) -> np.ndarray:
        places = np.unravel_index(np.arange(start, min(start + TILE, math.prod(shape))), shape)
        angles = sum(np.outer(frequencies[:, axis], place) for axis, place in enumerate(places))
        clean = np.where(np.sin(angles + phases[:, None]).sum(axis=0) > 0, LIGHT, DARK)
        return random(seed, "noise", start).normal(clean, noise)

    def grey(start: int, stop: int) -> np.ndarray:
        tiles = [tile(first) for first in range(start - start % TILE, stop, TILE)]
        return np.concatenate(tiles)[start % TILE :][: stop - start]

    return grey


def _segmentation(
    shape: tuple[int, ...], grey: Grey, middle: float, edge: float, smoothness: float
) -> Recipe:
    """Pixels lighter than `middle` lean to the source. Links weaken as a step in grey nears `edge`."""
    size = math.prod(shape)
    source, sink = size + 1, size + 2

    def out_of(start: int, stop: int) -> EdgeChunk:
        places, own = np.arange(start, stop), grey(start, stop)
        lean = np.ceil(np.abs(own - middle) * UNIT).astype(np.int64)
        light = own > middle
        groups = [(np.where(light, source, places + 1), np.where(light, places + 1, sink), lean)]
        for axis, length in enumerate(shape):
            stride = math.prod(shape[axis + 1 :])
            linked = np.flatnonzero(places // stride % length < length - 1)
            if len(linked):
                step = own[linked] - grey(start + stride, min(stop + stride, size))[linked]
                strength = 1 + np.rint(smoothness * UNIT / 2 * np.exp(-0.5 * (step / edge) ** 2))
                ids, capacities = places[linked] + 1, strength.astype(np.int64)
                groups += [(ids, ids + stride, capacities), (ids + stride, ids, capacities)]
        return arcs(*groups)

    return Recipe([Part(size, out_of, 2 * len(shape) + 1)], source=source, sink=sink, record_bytes=64)
