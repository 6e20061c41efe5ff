"""Formulas, geometry, optimisation problems and sound."""

import io
import math
import wave
from array import array
from itertools import product
from random import Random

from . import join_lines

HARDEST_CLAUSES_PER_VARIABLE = 4.26
NOISE_PERIOD = 10007
SAMPLE_RATE_HZ = 44100
NOTES_PER_SECOND = 4
DISTINCT_NOTES = 24


def cnf(rng: Random, size: int) -> bytes:
    """Random 3-SAT over SIZE variables at the hardest density, as DIMACS."""
    clauses = int(size * HARDEST_CLAUSES_PER_VARIABLE)
    lines = [f"p cnf {size} {clauses}"]
    for _ in range(clauses):
        variables = rng.sample(range(1, size + 1), 3)
        lines.append(" ".join(str(rng.choice((-1, 1)) * variable) for variable in variables) + " 0")
    return join_lines(lines)


def points(rng: Random, size: int) -> bytes:
    """SIZE points in the unit cube, one a line."""
    return join_lines(f"{rng.random():.9f} {rng.random():.9f} {rng.random():.9f}"
                      for _ in range(size))


def mesh_graph(rng: Random, size: int) -> bytes:
    """A cubic grid of side SIZE with random diagonals, as a METIS graph."""
    number_of = {cell: number for number, cell in enumerate(product(range(size), repeat=3))}
    neighbours: list[list[int]] = [[] for _ in number_of]
    for (x, y, z), number in number_of.items():
        diagonal = rng.choice(((x + 1, y + 1, z), (x + 1, y, z + 1), (x, y + 1, z + 1)))
        for cell in ((x + 1, y, z), (x, y + 1, z), (x, y, z + 1), diagonal):
            if cell in number_of:
                neighbours[number].append(number_of[cell] + 1)
                neighbours[number_of[cell]].append(number + 1)
    edges = sum(map(len, neighbours)) // 2
    return join_lines([f"{len(neighbours)} {edges}",
                       *(" ".join(map(str, row)) for row in neighbours)])


def linear_program(rng: Random, size: int) -> bytes:
    """A sparse packing problem with SIZE constraints, in CPLEX LP format."""
    products = 2 * size
    lines = ["Maximize", *(f" + {rng.uniform(1, 9):.3f} x{item}" for item in range(products)),
             "Subject To"]
    for resource in range(size):
        terms = (f"{rng.uniform(1, 9):.3f} x{item}" for item in rng.sample(range(products), 12))
        lines.append(f" r{resource}: {' + '.join(terms)} <= {rng.randint(20, 90)}")
    return join_lines([*lines, "Bounds", *(f" x{item} <= 10" for item in range(products)), "End"])


def signal(rng: Random, size: int) -> bytes:
    """SIZE single-precision numbers: a stretch of noise, repeated."""
    noise = array("f", (rng.gauss(0, 1) for _ in range(NOISE_PERIOD)))
    return (noise * (size // NOISE_PERIOD + 1))[:size].tobytes()


def plucked_note(rng: Random) -> bytes:
    """Returns 16-bit stereo frames of a decaying tone with overtones and a little noise."""
    pitch_hz = 110 * 2 ** (rng.randrange(36) / 12)
    balance = rng.uniform(0.2, 0.8)
    frames = array("h")
    for frame in range(SAMPLE_RATE_HZ // NOTES_PER_SECOND):
        time_s = frame / SAMPLE_RATE_HZ
        tone = sum(math.sin(math.tau * pitch_hz * overtone * time_s) / overtone
                   for overtone in (1, 2, 3, 5))
        level = 12000 * math.exp(-6 * time_s) * (tone + rng.uniform(-0.05, 0.05))
        frames.extend((int(level * balance), int(level * (1 - balance))))
    return frames.tobytes()


def music(rng: Random, size: int) -> bytes:
    """SIZE seconds of plucked notes, as 44.1 kHz stereo WAV."""
    notes = [plucked_note(rng) for _ in range(DISTINCT_NOTES)]
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as sound:
        sound.setnchannels(2)
        sound.setsampwidth(2)
        sound.setframerate(SAMPLE_RATE_HZ)
        sound.writeframes(b"".join(rng.choices(notes, k=size * NOTES_PER_SECOND)))
    return buffer.getvalue()
