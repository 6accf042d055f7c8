"""Which floating-point type a device multiplies matrices in."""

import torch


def product_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Return the type of this name. "auto" is bfloat16 where the hardware has it."""
    if precision == "auto":
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        precision = "bfloat16" if native else "float32"
    return getattr(torch, precision)
