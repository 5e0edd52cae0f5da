"""Quantisation, segmentation and compression of images."""

import io
import pickle
import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage
from sklearn.datasets import load_sample_image

from kmeans import KMeans
from kmeans.image import compress, quantize, segment

PHOTO = load_sample_image("china.jpg")[::8, ::8]
CHANNELS = [(), (1,), (2,), (3,), (4,)]
TYPES = ["u1", "u2", "f4", "f8"]
JOBS = {
    "quantize": lambda image, **options: quantize(image, 5, **options).to_array(),
    "dither": lambda image, **options: quantize(image, 5, dither=True, **options).to_array(),
    "segment": lambda image, **options: segment(image, 5, **options).to_array(),
    "compress": lambda image, **options: compress(image, 5, 2, **options).decode(),
}


def white(array):
    return {"B": 255, "H": 65535}.get(array.dtype.char, 1)


def noise(shape, dtype="u1"):
    """No value is 0, so no pixel is fully transparent."""
    unit = np.random.default_rng(0).uniform(0.01, 1, shape)
    return (unit * white(np.empty(0, dtype))).astype(dtype)


def cutout():
    """Opaque, but for a corner where many colours hide."""
    image = np.dstack([PHOTO, np.full(PHOTO.shape[:2], 255, "u1")])
    image[:24, :32] = noise((24, 32, 4)) * [1, 1, 1, 0]
    return image


def shown(colors):
    """As float64, multiplied by alpha."""
    values = colors.astype("f8")
    if colors.shape[-1] in (2, 4):
        values[..., :-1] *= values[..., -1:] / white(colors)
    return values


def squared_distances(rows, centers):
    return ((rows[..., None, :] - centers) ** 2).sum(axis=-1)


def psnr(image, copy):
    errors = shown(np.atleast_3d(image)) - shown(np.atleast_3d(copy))
    return 10 * np.log10(white(image) ** 2 / (errors**2).mean())


def as_read(image):
    return quantize(image, 10**6).to_array()


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", CHANNELS)
def test_a_quantized_image_is_consistent(channels, dtype):
    image = np.repeat(noise((9, 23, *channels), dtype), range(1, 10), axis=0)
    result = quantize(image, 7, alpha=channels in [(2,), (4,)], random_state=0)
    nearest = squared_distances(shown(np.atleast_3d(image)), shown(result.palette)).argmin(axis=-1)
    assert np.array_equal(result.indices, nearest)
    assert result.counts.tolist() == np.bincount(nearest.ravel()).tolist()
    assert result.counts.tolist() == sorted(result.counts, reverse=True)
    assert len(result.palette) == 7
    copy = result.to_array()
    assert (copy.shape, copy.dtype) == (image.shape, image.dtype)
    assert result.psnr == pytest.approx(psnr(image, copy))


@pytest.mark.parametrize("seed", range(10))
def test_ties_after_rounding_go_to_the_commoner_entry(seed):
    image = np.random.default_rng(seed).integers(4, size=(20, 20, 3))
    result = quantize(image, 20, random_state=seed)
    assert np.array_equal(result.indices, squared_distances(image, result.palette).argmin(axis=-1))
    assert result.counts.tolist() == sorted(np.bincount(result.indices.ravel()), reverse=True)
    assert result.counts.all()


def test_colors_weigh_by_their_counts():
    assert quantize([[0] * 9 + [100]], 1).palette.tolist() == [[10]]
    pixels = PHOTO.reshape(-1, 3)
    on_all_pixels = KMeans(8, n_init=5, random_state=0).fit(pixels).inertia_
    errors = quantize(PHOTO, 8, random_state=0).to_array() - shown(PHOTO)
    assert (errors**2).sum() < 1.03 * on_all_pixels


@pytest.mark.parametrize("dither", [False, True])
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", CHANNELS)
def test_few_colors_come_back_unchanged(channels, dtype, dither):
    image = noise((6, *channels), dtype)[np.random.default_rng(0).integers(6, size=(7, 9))]
    result = quantize(image, 16, alpha=channels in [(2,), (4,)], dither=dither)
    assert np.array_equal(result.to_array(), image)
    assert (len(result.palette), result.psnr) == (6, np.inf)
    assert result.counts.tolist() == sorted(np.bincount(result.indices.ravel()), reverse=True)


def test_colors_that_differ_in_one_bit_are_distinct():
    image = np.array([[[7, 7, 7], [7, 7, 6], [6, 7, 7], [7, 7, 7]]], "u2")
    assert quantize(image, 9).counts.tolist() == [2, 1, 1]
    assert quantize([[0.0, -0.0]], 2).counts.tolist() == [2]


def test_hex():
    assert quantize([[[255, 0, 16], [1, 2, 3], [1, 2, 3]]], 2).hex == ["#010203", "#ff0010"]
    assert quantize([[[1.0, 0.2]]], 1, alpha=True).hex == ["#ffffff33"]
    assert quantize(np.array([[0x8080]], "u2"), 1).hex == ["#808080"]


@pytest.mark.parametrize("shape", [(13, 17), (1, 9), (9, 1), (9, 2)])
def test_dithering_is_floyd_and_steinberg_s(shape):
    image, source = noise((*shape, 3)), quantize(PHOTO, 6, random_state=0)
    palette = shown(source.palette)
    wanted, expected = np.pad(shown(image), ((0, 1), (0, 1), (0, 0))), np.empty(shape)
    for y, x in np.ndindex(shape):
        color = wanted[y, x].clip(palette.min(axis=0), palette.max(axis=0))
        expected[y, x] = index = squared_distances(color, palette).argmin()
        for down, right, share in [(0, 1, 7), (1, -1, 3), (1, 0, 5), (1, 1, 1)]:
            wanted[y + down, x + right] += (color - palette[index]) * share / 16
    result = source.apply(image, dither=True)
    assert np.array_equal(result.indices, expected)
    assert result.psnr == pytest.approx(psnr(image, result.to_array()))


def test_a_dithered_palette_is_sorted_too():
    result = quantize(PHOTO, 32, dither=True, random_state=0)
    assert result.counts.tolist() == sorted(result.counts, reverse=True)
    assert result.counts.tolist() == np.bincount(result.indices.ravel()).tolist()
    plain = quantize(PHOTO, 32, random_state=0)
    assert np.array_equal(result.to_array(), plain.apply(PHOTO, dither=True).to_array())


def test_apply_converts_types_and_channels():
    source = quantize(PHOTO, 8, random_state=0)
    opaque = np.dstack([PHOTO, np.full(PHOTO.shape[:2], 255)])
    for same in (PHOTO, PHOTO.astype("u2") * 257, opaque):
        assert np.array_equal(source.apply(same).to_array(), source.to_array())
    floats = noise((5, 6, 3), "f8")
    nearest = squared_distances(floats * 255, source.palette).argmin(axis=-1)
    assert np.array_equal(source.apply(floats).indices, nearest)
    assert source.apply([[0]]).counts.tolist() == [sum(c) < 60 for c in source.palette.tolist()]
    greys = quantize([[0, 100, 200]], 3)
    assert greys.apply([[[255, 0, 30], [250, 250, 90]]]).to_array().tolist() == [[100, 200]]


def test_apply_refuses_to_lose_or_invent_transparency():
    for image in (cutout(), [[[9, 9, 9, 128]]]):
        with pytest.raises(ValueError, match="transparency that no entry"):
            quantize(PHOTO, 2).apply(image)
    with pytest.raises(ValueError, match="no visible entry"):
        quantize([[[9, 0]]], 2, alpha=True).apply(PHOTO)


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_transparency_survives_and_hidden_colors_have_no_effect(job):
    image = cutout()
    result = job(image, random_state=0)
    assert np.array_equal(result[..., 3], image[..., 3])
    image[:24, :32] = 0
    assert np.array_equal(job(image, random_state=0), result)
    assert not job(image[:24, :32]).any()


def test_black_is_not_taken_for_transparent():
    image = [[[0, 0, 0, 255]] + [[255] * 4] * 50 + [[0] * 4]]
    assert quantize(image, 2).to_array()[0, :, 3].tolist() == [255] * 51 + [0]
    with pytest.raises(ValueError, match="transparent pixels take one"):
        quantize(image, 1)


def test_a_soft_edge_leaves_a_solid_area_opaque():
    image = [[[200, 255]] * 9 + [[200, 155]]]
    result = quantize(image, 1, alpha=True)
    assert result.palette.tolist() == [[200, 255]]
    assert result.apply(image).counts.tolist() == [10]
    assert segment(image, 1, alpha=True).to_array().tolist() == image


@pytest.mark.parametrize("suffix", ["png", "GIF"])
@pytest.mark.parametrize("image", [PHOTO, PHOTO[..., 0], cutout(), cutout()[..., 2:]])
def test_saved_files_are_indexed(tmp_path, image, suffix):
    result, path = (
        quantize(Image.fromarray(image), 11, random_state=0),
        tmp_path / f"picture.{suffix}",
    )
    result.save(path)
    with Image.open(path) as saved:
        assert (saved.format, saved.mode) == (suffix.upper(), "P")
        assert np.array_equal(saved, result.indices)
        mode = Image.fromarray(image).mode
        assert np.array_equal(saved.convert("RGBA").convert(mode), result.to_array())


def test_partial_transparency_in_files():
    image = np.array([[[9, 8, 7, alpha] for alpha in (255, 0, 100, 200)]], "u1")
    result, png, gif = quantize(image, 4), io.BytesIO(), io.BytesIO()
    result.save(png, "png")
    assert np.array_equal(Image.open(png).convert("RGBA"), result.to_array())
    with pytest.warns(UserWarning, match="GIF has no partial") as caught:
        result.save(gif, "gif")
    assert caught[0].filename == __file__
    assert np.asarray(Image.open(gif).convert("RGBA"))[0, :, 3].tolist() == [255, 0, 0, 255]


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(ValueError, match=r"\.png or \.gif"):
        quantize(PHOTO, 2).save(tmp_path / "picture.jpg")
    with pytest.raises(ValueError, match="'format'"):
        quantize(PHOTO, 2).save(io.BytesIO())
    with pytest.raises(ValueError, match="at most 256"):
        quantize(PHOTO, 257).save(tmp_path / "picture.png")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("mode", "read_as"),
    [("1", "L"), ("LA", "LA"), ("P", "RGB"), ("RGBA", "RGBA"), ("CMYK", "RGB"), ("YCbCr", "RGB")],
)
def test_pillow_modes(mode, read_as):
    picture = Image.fromarray(PHOTO).convert(mode)
    assert np.array_equal(as_read(picture), picture.convert(read_as))


@pytest.mark.parametrize(("dtype", "suffix"), [("u2", "png"), (">u2", "tif"), ("f4", "tif")])
def test_deep_files_keep_their_depth(tmp_path, dtype, suffix):
    image, path = noise((5, 6), dtype), tmp_path / f"deep.{suffix}"
    Image.fromarray(image).save(path)
    assert np.array_equal(as_read(str(path)), image)


@pytest.mark.parametrize(
    ("mode", "key", "other"), [("L", 7, 9), ("P", 1, 0), ("I;16", 700, 900), ("RGB", (1, 2, 3), 9)]
)
def test_color_keys(tmp_path, mode, key, other):
    picture = Image.new(mode, (2, 1), other)
    if mode == "P":
        picture.putpalette(range(6))
    picture.putpixel((0, 0), key)
    picture.save(tmp_path / "keyed.png", transparency=key)
    pixels = as_read(tmp_path / "keyed.png")
    assert pixels[0, :, -1].tolist() == [0, white(pixels)]


@pytest.mark.parametrize(
    ("depth", "color_type", "row", "key"),
    [
        (2, 0, b"\x60", b"\0\1"),
        (4, 0, b"\x12", b"\0\1"),
        (16, 2, b"\1\2" * 3 + b"\2" * 6, b"\1\2" * 3),
    ],
)
def test_color_keys_at_depths_that_pillow_cannot_write(tmp_path, depth, color_type, row, key):
    path = write_two_pixel_png(tmp_path, depth, color_type, row, b"tRNS" + key)
    assert as_read(path)[0, :, -1].tolist() == [0, 65535 if depth == 16 else 255]
    with Image.open(path) as picture:
        assert as_read(picture)[0, :, -1].tolist() == [0, 255]


def write_two_pixel_png(folder, depth, color_type, row, *extra):
    header = struct.pack(">IIBB3x", 2, 1, depth, color_type)
    chunks = [b"IHDR" + header, *extra, b"IDAT" + zlib.compress(b"\0" + row), b"IEND"]
    body = b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    (folder / "two.png").write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    return folder / "two.png"


@pytest.mark.parametrize(("color_type", "n_channels"), [(2, 3), (4, 2), (6, 4)])
def test_16_bit_color_in_png_keeps_its_depth(tmp_path, color_type, n_channels):
    pixels = np.random.default_rng(0).integers(65536, size=(1, 2, n_channels))
    path = write_two_pixel_png(tmp_path, 16, color_type, pixels.astype(">u2").tobytes())
    assert np.array_equal(as_read(path), pixels)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("compression", "pack"), [(1, bytes), (8, zlib.compress)])
def test_16_bit_color_in_tiff_keeps_its_depth(tmp_path, order, compression, pack):
    pixels = np.random.default_rng(0).integers(65536, size=(1, 2, 3))
    strip = pack(pixels.astype(order + "u2").tobytes())
    tags = {256: 2, 257: 1, 258: 16, 259: compression, 262: 2, 273: 110, 277: 3, 279: len(strip)}
    header = (b"II" if order == "<" else b"MM") + struct.pack(order + "HIH", 42, 8, len(tags))
    entries = b"".join(struct.pack(order + "HHIH2x", tag, 3, 1, v) for tag, v in tags.items())
    (tmp_path / "deep.tif").write_bytes(header + entries + bytes(4) + strip)
    assert np.array_equal(as_read(tmp_path / "deep.tif"), pixels)


def test_deep_color_that_pillow_cannot_give_is_refused(tmp_path):
    (tmp_path / "deep.ppm").write_bytes(b"P6 1 1 65535 " + bytes(6))
    with pytest.raises(ValueError, match="only 8 bits a channel of this PPM"):
        as_read(tmp_path / "deep.ppm")


def test_exif_turns_the_pixels_but_not_the_caller_s_image(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(PHOTO).save(tmp_path / "turned.png", exif=exif)
    with Image.open(tmp_path / "turned.png") as picture:
        assert np.array_equal(as_read(picture), np.rot90(PHOTO, -1))
        assert np.array_equal(picture, PHOTO)
        assert picture.getexif()[0x0112] == 6


def test_animations_are_refused_but_photos_with_previews_are_not(tmp_path):
    first, second = Image.fromarray(PHOTO), Image.fromarray(PHOTO[::-1])
    for name in ("film.gif", "photo.mpo"):
        first.save(tmp_path / name, save_all=True, append_images=[second])
    with pytest.raises(ValueError, match="animation"):
        quantize(tmp_path / "film.gif", 2)
    with Image.open(tmp_path / "film.gif") as film:
        film.seek(1)
        assert np.array_equal(as_read(film.copy()), film.convert("RGB"))
    assert as_read(tmp_path / "photo.mpo").shape == PHOTO.shape


def test_other_array_types():
    assert as_read(np.array([[True, False]])).tolist() == [[255, 0]]
    assert as_read(np.array([[3, 255]], "i2")).dtype == "u1"
    assert as_read(np.array([[0.25, 1]], "f2")).tolist() == [[0.25, 1]]


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
@pytest.mark.parametrize("image", [PHOTO, PHOTO[..., 0], PHOTO / 255, cutout()])
def test_strides_and_threads_change_nothing_and_the_input_is_not_written(job, image):
    view = np.asfortranarray(image)[::-2, ::3]
    copy = view.copy()
    view.flags.writeable = copy.flags.writeable = False
    assert np.array_equal(job(view, random_state=1), job(copy, random_state=1, n_threads=1))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (PHOTO.astype("f4"), r"floats must lie in 0\.\.1"),
        ([[-0.1]], r"floats must lie in 0\.\.1"),
        ([[0, np.nan]], "NaN at row 0, column 1"),
        ([[256]], "16-bit image as uint16"),
        ([[-1]], r"must lie in 0\.\.255"),
        (np.moveaxis(PHOTO, -1, 0), "channels come first"),
        (PHOTO[None], "animation"),
        (PHOTO[:0], "no pixels"),
        ([1, 2], "too few dimensions"),
        (np.ma.masked_equal([[1, 2]], 1), "masked"),
        (Image.new("I", (1, 1), 70_000), "32-bit"),
        (None, "Pillow image or a path"),
    ],
)
def test_bad_images(image, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        quantize(image, 2)


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        (quantize, "dither", "yes"),
        (quantize, "alpha", "yes"),
        (segment, "alpha", 1),
        (compress, "alpha", True),
        (quantize, "random_state", -1),
        (quantize, "n_threads", 0),
        (segment, "compactness", 0),
        (segment, "compactness", np.nan),
        (compress, "block", 0),
        (compress, "block", (1, 2, 3)),
    ],
)
def test_bad_parameters(function, name, value):
    with pytest.raises(ValueError, match=name):
        function([[0]], 2, **{name: value})


def test_only_files_need_pillow(monkeypatch, tmp_path):
    for name in ("PIL", "PIL.Image"):
        monkeypatch.setitem(sys.modules, name, None)
    result = quantize(PHOTO, 2)
    with pytest.raises(ImportError, match="pip install pillow"):
        result.save(tmp_path / "picture.png")
    with pytest.raises(ImportError, match="pip install pillow"):
        quantize(tmp_path / "picture.png", 2)


def test_segments_follow_both_color_and_position():
    stripes = np.repeat([[0, 1, 2]], [14, 10, 12], axis=1).repeat(12, axis=0)
    result = segment(np.array([0, 255, 0])[stripes], 3, random_state=0)
    assert np.array_equal(result.labels, np.array([0, 2, 1])[stripes])
    assert result.colors.tolist() == [[0], [0], [255]]
    assert result.positions.tolist() == [[5.5, 6.5], [5.5, 29.5], [5.5, 18.5]]
    assert result.counts.tolist() == [168, 144, 120]
    assert np.flatnonzero(result.boundaries().all(axis=0)).tolist() == [13, 23]
    assert result.boundaries().sum() == 24


def test_compactness_trades_color_for_position():
    image = np.repeat([[0, 255]], [3, 13], axis=1).repeat(4, axis=0)
    assert segment(image, 2, compactness=0.01, random_state=0).counts.tolist() == [52, 12]
    assert segment(image, 2, compactness=100, random_state=0).counts[1] >= 28


def n_pieces(labels):
    return sum(ndimage.label(labels == label)[1] for label in range(labels.max() + 1))


@pytest.mark.parametrize("n_segments", [2, 60])
@pytest.mark.parametrize("image", [PHOTO, cutout(), noise((30, 40)), noise((1, 90))])
def test_segments_are_connected(image, n_segments):
    result = segment(image, n_segments, random_state=0)
    assert n_pieces(result.labels) == len(result.counts) == n_segments
    assert result.counts.tolist() == sorted(np.bincount(result.labels.ravel() + 1)[1:])[::-1]


def test_specks_join_their_surroundings_and_bridge_nothing():
    halves = np.repeat([[0, 1]], [22, 18], axis=1).repeat(30, axis=0)
    image = halves * 200
    image[2::5, 2::6] = 200 - image[2::5, 2::6]
    assert np.array_equal(segment(image, 2, random_state=0).labels, halves)


def test_segments_cross_transparency_only_if_they_must():
    image = np.zeros((1, 11, 4), "u1")
    image[0, [0, 1, 2, 4, 5, 10]] = 255
    for n_segments, expected in [(3, [0, 0, 0, 1, 1, 2]), (2, [0, 0, 0, 0, 0, 1])]:
        labels = segment(image, n_segments, random_state=0).labels
        assert labels[image[..., 3] > 0].tolist() == expected


def test_segments_do_not_depend_on_how_a_picture_is_stored():
    grey = PHOTO[..., 1]
    expected = segment(grey, 6, random_state=0).labels
    wide = grey.astype("u2")
    deep = [wide, wide * 4, wide * 16, np.rint(grey * (4095 / 255)).astype("u2"), wide * 257]
    for same in (*deep, wide + 30_000, grey / 255, grey / 4096, np.dstack([grey] * 3)):
        assert np.array_equal(segment(same, 6, random_state=0).labels, expected)


def test_a_hot_pixel_does_not_hide_a_12_bit_picture():
    halves = np.repeat([[0, 1]], [50, 10], axis=1).repeat(40, axis=0)
    image = (halves * 4000).astype("u2")
    image[5, 55] = 65535
    assert np.array_equal(segment(image, 2, random_state=0).labels, halves)


def test_more_segments_than_visible_pixels():
    labels = segment([[[5, 255], [5, 0], [5, 255]]], 9, alpha=True).labels
    assert labels.tolist() in ([[0, -1, 1]], [[1, -1, 0]])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("channels", CHANNELS)
def test_each_block_takes_its_nearest_code(channels, dtype):
    image = noise((13, 17, *channels), dtype)
    result = compress(image, 5, (2, 3), alpha=channels in [(2,), (4,)], random_state=0)
    pixels, decoded = np.atleast_3d(image), result.decode()
    codes = shown(result.codebook).reshape(5, -1)
    for y, x in np.ndindex(7, 6):
        rows, columns = np.minimum(2 * y + np.arange(2), 12), np.minimum(3 * x + np.arange(3), 16)
        index = squared_distances(shown(pixels[np.ix_(rows, columns)]).ravel(), codes).argmin()
        assert result.indices[y, x] == index
        part = np.atleast_3d(decoded)[2 * y : 2 * y + 2, 3 * x : 3 * x + 3]
        assert np.array_equal(part, result.codebook[index, : part.shape[0], : part.shape[1]])
    assert (decoded.shape, decoded.dtype) == (image.shape, image.dtype)
    assert result.psnr == pytest.approx(psnr(image, decoded))
    codebook_bits = 5 * 6 * pixels.shape[2] * 8 * image.itemsize
    assert result.bits_per_pixel == (42 * 3 + codebook_bits) / (13 * 17)


def test_few_blocks_come_back_unchanged():
    for image in (np.tile(noise((8, 4, 3)), (3, 5, 1)), noise((1, 1)), noise((3, 7))):
        assert np.array_equal(compress(image).decode(), image)
    assert compress(np.zeros((8, 8), "u1")).bits_per_pixel == 16 * 8 / 64


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
@pytest.mark.parametrize(
    ("n_bands", "dtype"), [(2, "u1"), (2, "u2"), (2, "f4"), (4, "u2"), (7, "u1")]
)
def test_bands_are_not_taken_for_alpha(job, n_bands, dtype):
    image = noise((2, 2, n_bands), dtype)
    image[..., -1] = 0
    with pytest.raises(ValueError, match=r"alpha=True .* alpha=False"):
        job(image)
    assert np.array_equal(job(image, alpha=False), image)
    assert not job(image, alpha=True).any()


@pytest.mark.parametrize("n_bands", [2, 4, 6])
def test_a_palette_of_bands(n_bands):
    image = noise((9, 9, n_bands))
    result = quantize(image, 5, alpha=False, random_state=0)
    nearest = squared_distances(image.astype("f8"), result.palette).argmin(axis=-1)
    assert np.array_equal(result.indices, nearest)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).apply(image).indices, nearest)
    error = np.mean((result.to_array() - image.astype("f8")) ** 2)
    assert result.psnr == pytest.approx(10 * np.log10(255**2 / error))
    with pytest.raises(ValueError, match="neither grey nor RGB"):
        result.to_pillow()
    with pytest.raises(ValueError, match=f"3 bands and the palette {n_bands}"):
        result.apply(PHOTO)


def test_the_blue_of_a_pillow_image_is_never_alpha():
    with pytest.raises(ValueError, match="no transparency"):
        quantize(Image.fromarray(PHOTO), 2, alpha=True)


def test_a_palette_pickled_without_its_flag_keeps_its_alpha():
    result = quantize(cutout(), 3, random_state=0)
    expected = result.hex
    del vars(result)["has_alpha"]
    assert pickle.loads(pickle.dumps(result)).hex == expected


def test_mode_i_is_read_like_an_array(tmp_path):
    picture = Image.fromarray(PHOTO[..., 0]).convert("I")
    picture.save(tmp_path / "wide.tif")
    for image in (picture, tmp_path / "wide.tif"):
        assert (
            quantize(image, 4, random_state=0).hex == quantize(PHOTO[..., 0], 4, random_state=0).hex
        )
    assert quantize(Image.new("I", (1, 1), 0x8080), 1).hex == ["#808080"]
    (tmp_path / "dark.pgm").write_bytes(b"P5 1 1 65535 \0\x64")
    assert quantize(tmp_path / "dark.pgm", 1).hex == ["#000000"]


@pytest.mark.parametrize("mode", ["PA", "RGBa", "RGBX", "HSV", "I", "La"])
def test_rarer_modes_keep_white(mode):
    white = Image.new("LA" if mode == "La" else "RGBA", (2, 2), "white").convert(mode)
    assert quantize(white, 1).hex[0] in ("#ffffff", "#ffffffff")


@pytest.mark.parametrize("format", ["GIF", "PNG"])
def test_pillow_can_save_transparency(format):
    result, file = quantize(cutout(), 9, random_state=0), io.BytesIO()
    assert result.to_pillow().mode == "P"
    result.to_pillow().save(file, format)
    assert np.array_equal(Image.open(file).convert("RGBA"), result.to_array())


@pytest.mark.parametrize(("format", "soft"), [("GIF", 255), ("PNG", 200)])
def test_pillow_can_save_partial_transparency(format, soft):
    file = io.BytesIO()
    quantize([[[90, 8, 7, alpha] for alpha in (255, 0, 200)]], 3).to_pillow().save(file, format)
    assert np.asarray(Image.open(file).convert("RGBA"))[0, :, 3].tolist() == [255, 0, soft]


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_every_exif_orientation(tmp_path, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"turned.{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(noise((2, 3, 3))).save(path, exif=exif)
    with Image.open(path) as picture:
        assert np.array_equal(as_read(path), ImageOps.exif_transpose(picture))


# The orientation is sound, but the resolution is text.
HALF_SOUND_EXIF = b"II*\0" + struct.pack("<IHHHIIHHI4sI", 8, 2, 274, 3, 1, 6, 282, 2, 4, b"abc", 0)


@pytest.mark.parametrize(
    ("exif", "turns"), [(b"not a TIFF", 0), (b"II*\0", 0), (HALF_SOUND_EXIF, -1)]
)
def test_damaged_exif(tmp_path, exif, turns):
    Image.fromarray(PHOTO).save(tmp_path / "damaged.png", exif=exif)
    assert np.array_equal(as_read(tmp_path / "damaged.png"), np.rot90(PHOTO, turns))


def test_results_can_be_pickled():
    result = compress(PHOTO, 4)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).decode(), result.decode())
