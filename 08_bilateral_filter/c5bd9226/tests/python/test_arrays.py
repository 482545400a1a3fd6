import cv2
import numpy as np
import pytest
import torch
from bilateral_filter import bilateral_filter

BORDERS = [cv2.BORDER_REFLECT_101, cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT, cv2.BORDER_WRAP]


def assert_like_opencv(ours, expected):
    """Integers are within 1. OpenCV's floats take their weights from a table, which costs some digits."""
    errors = np.abs(ours.astype(float) - expected)
    if ours.dtype == np.float32:
        assert errors.max() <= 1e-5 * expected.max()
    else:
        assert errors.max() <= 1 and errors.mean() < (1e-3 if ours.dtype == np.uint8 else 0.3)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_it_takes_opencv_s_arguments(dtype, channels, device, picture):
    image, sigma = picture(dtype, channels), 3000 if dtype == np.uint16 else 30
    for d, border in zip([9, 0, 1, 14], BORDERS, strict=True):
        expected = cv2.bilateralFilter(
            image if dtype == np.uint8 else image.astype(np.float32), d, sigma, 3, borderType=border
        )
        ours = bilateral_filter(image, d, sigma, 3, border=border, device=device)
        assert ours.dtype == dtype and ours.shape == image.shape
        assert_like_opencv(ours, expected)


@pytest.mark.parametrize("channels, guide_channels", [(1, 1), (1, 3), (3, 1), (3, 3)])
@pytest.mark.parametrize(
    "dtype, guide_type", [(np.uint8, np.uint8), (np.float32, np.float32), (np.uint16, np.uint8)]
)
def test_a_guide_is_ximgproc_s(dtype, guide_type, channels, guide_channels, device, picture):
    image, guide = picture(dtype, channels), picture(guide_type, guide_channels, seed=1)
    common = np.uint8 if dtype == np.uint8 else np.float32
    expected = cv2.ximgproc.jointBilateralFilter(
        guide.astype(common), image.astype(common), 11, 30, 3
    )
    assert_like_opencv(bilateral_filter(image, 11, 30, 3, guide=guide, device=device), expected)


def test_a_batch_of_tensors_is_its_images_one_by_one(device, picture):
    images, guides = (
        torch.from_numpy(np.stack([picture(dtype, 3, seed + n) for n in range(3)])).to(device)
        for dtype, seed in [(np.float32, 0), (np.uint8, 5)]
    )
    strided = images.permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1)
    batch = bilateral_filter(strided, 7, 30, 3, guide=guides, passes=2)
    assert batch.device == images.device
    for image, guide, ours in zip(images, guides, batch, strict=True):
        once = bilateral_filter(image, 7, 30, 3, guide=guide)
        assert torch.equal(ours, bilateral_filter(once, 7, 30, 3, guide=guide))
    assert bilateral_filter(images[:0], 7, 30, 3).shape == images[:0].shape


def test_gaps_weigh_nothing(device):
    depth = np.full((20, 30), 1000, np.float32)
    depth[5:9, 5:9], depth[12, 20] = 0, np.nan
    np.testing.assert_array_equal(
        bilateral_filter(depth, 9, 1e6, 3, no_data=0, device=device), depth
    )
    assert bilateral_filter(depth, 9, 1e6, 3, device=device)[4, 6] < 900


@pytest.mark.parametrize(
    "change, error, words",
    [
        ({"src": np.zeros((4, 4))}, TypeError, "float64"),
        ({"src": [[1]]}, TypeError, "not an array"),
        ({"src": np.zeros((3, 9, 9), np.uint8)}, ValueError, "a batch is"),
        ({"src": np.zeros((9, 9, 2), np.float32)}, ValueError, "shape"),
        ({"src": np.zeros((0, 9), np.uint8)}, ValueError, "empty"),
        ({"src": torch.zeros(4, 4, requires_grad=True)}, ValueError, "gradient"),
        ({"d": 999}, ValueError, "radius"),
        ({"sigma_color": -1}, ValueError, "negative"),
        ({"guide": np.zeros((4, 5), np.uint8)}, ValueError, "the guide is 5x4"),
        ({"guide": np.zeros((2, 4, 4, 1), np.uint8)}, ValueError, "one guide"),
        ({"border": 16}, ValueError, "reflect101"),
        ({"no_data": -1}, ValueError, "no-data"),
        ({"passes": 0}, ValueError, "passes"),
    ],
)
def test_bad_input_is_named(change, error, words):
    with pytest.raises(error, match=words):
        bilateral_filter(
            **{"src": np.zeros((4, 4), np.uint8), "d": 5, "sigma_color": 30, "sigma_space": 3}
            | change
        )
