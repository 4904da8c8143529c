"""Photographs, and small models that are briefly trained on them."""

import math

import torch
from compressai import models
from compressai.losses import RateDistortionLoss
from skimage import data


def photograph(name, top=0, left=0, height=None, width=None):
    image = torch.from_numpy(getattr(data, name)()).permute(2, 0, 1)[None] / 255
    return image[..., top:, left:][..., :height, :width].contiguous()


def trained(model, steps):
    torch.manual_seed(0)
    images = [photograph("chelsea"), photograph("coffee")]
    optimiser, loss = torch.optim.Adam(model.parameters(), 1e-3), RateDistortionLoss(0.05)
    model.g_a[-1].weight *= 10  # Latents start well above the noise.
    with torch.enable_grad():
        for _ in range(steps):
            corners = torch.randint(236, (4, 2)).tolist()
            batch = torch.cat(
                [images[i % 2][..., y : y + 64, x : x + 64] for i, (y, x) in enumerate(corners)]
            )
            optimiser.zero_grad()
            loss(model(batch), batch)["loss"].backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()
    model.eval().update(models.get_scale_table(0.11, 16, 24), update_quantiles=True)
    return model


def psnr(a, b):
    return -10 * math.log10((a - b).square().mean())
