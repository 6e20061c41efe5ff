"""Pictures with the smooth areas, edges and grain of a photograph."""

import math
from random import Random

DISCS = 60
GRAIN = 12
GRAIN_PERIOD = 10007


def picture(rng: Random, size: int) -> bytes:
    """Overlapping shaded discs, SIZE pixels square, as PPM."""
    rows = [bytearray(bytes((y * 200 // size, 120, 200)) * size) for y in range(size)]
    for _ in range(DISCS + size):
        x, y = rng.randrange(size), rng.randrange(size)
        radius = 1 + int(rng.expovariate(1) * math.sqrt(size))
        colour = [rng.randrange(200) for _ in range(3)]
        for row in range(max(0, y - radius), min(size, y + radius)):
            half_width = math.isqrt(radius ** 2 - (row - y) ** 2)
            left, right = max(0, x - half_width), min(size, x + half_width)
            shade = 20 * (row - y + radius) // radius
            rows[row][3 * left:3 * right] = bytes(c + shade for c in colour) * (right - left)
    pixels = b"".join(rows)
    grain = bytes(rng.choices(range(GRAIN), k=GRAIN_PERIOD)) * (len(pixels) // GRAIN_PERIOD + 1)
    # No byte overflows, so one addition of long integers adds them all.
    noisy = int.from_bytes(pixels) + int.from_bytes(grain[:len(pixels)])
    return f"P6\n{size} {size}\n255\n".encode() + noisy.to_bytes(len(pixels))
