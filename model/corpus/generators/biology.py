"""Sequences and structures that are related to each other, as real ones are."""

import math
from itertools import product
from random import Random

from . import join_lines

BASES = "ACGT"
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
STOP_CODONS = ("TAA", "TAG", "TGA")
COMPLEMENT = str.maketrans(BASES, "TGCA")
READ_SOURCE_GENES = 2000
PROTEIN_LENGTH = 350
CARBON_SPACING = 3.8


def fasta(sequences: list[str]) -> bytes:
    lines = []
    for number, sequence in enumerate(sequences):
        lines.append(f">sequence{number}")
        lines += [sequence[start:start + 70] for start in range(0, len(sequence), 70)]
    return join_lines(lines)


def on_either_strand(rng: Random, sequence: str) -> str:
    return sequence if rng.random() < 0.5 else sequence.translate(COMPLEMENT)[::-1]


def mutate(rng: Random, sequence: str, alphabet: str, rate: float) -> str:
    """Changes about `rate` of the letters: mostly substitutions, some gaps and insertions."""
    letters = list(sequence)
    for position in rng.sample(range(len(letters)), int(rate * len(letters))):
        letters[position] = "".join(rng.choices(alphabet, k=rng.choice((0, 1, 1, 1, 1, 1, 1, 2))))
    return "".join(letters)


def make_genome(rng: Random, genes: int) -> str:
    codons = [codon for codon in map("".join, product(BASES, repeat=3)) if codon not in STOP_CODONS]
    usage = [rng.expovariate(1) for _ in codons]
    parts = []
    for _ in range(genes):
        body = "".join(rng.choices(codons, usage, k=rng.randint(80, 500)))
        spacer = "".join(rng.choices(BASES, k=7))
        parts.append(on_either_strand(rng, f"AGGAGG{spacer}ATG{body}{rng.choice(STOP_CODONS)}"))
        parts.append("".join(rng.choices(BASES, k=rng.randint(20, 200))))
    return "".join(parts)


def genome(rng: Random, size: int) -> bytes:
    """A bacterial chromosome of SIZE genes, as FASTA."""
    return fasta([make_genome(rng, size)])


def reads(rng: Random, size: int) -> bytes:
    """SIZE long, noisy reads of `genome 2000` with the same seed."""
    source = make_genome(rng, READ_SOURCE_GENES)
    sequences = []
    for _ in range(size):
        length = rng.randint(1000, 9000)
        start = rng.randrange(len(source) - length)
        read = mutate(rng, source[start:start + length], BASES, 0.1)
        sequences.append(on_either_strand(rng, read))
    return fasta(sequences)


def protein_family(rng: Random, size: int) -> bytes:
    """SIZE proteins that descend from one ancestor, as FASTA."""
    family = ["".join(rng.choices(AMINO_ACIDS, k=PROTEIN_LENGTH))]
    while len(family) < size:
        family.append(mutate(rng, rng.choice(family), AMINO_ACIDS, 0.15))
    return fasta(family)


def aligned_family(rng: Random, size: int) -> bytes:
    """SIZE related proteins that are already aligned, as FASTA."""
    family = [rng.choices(AMINO_ACIDS, k=PROTEIN_LENGTH)]
    while len(family) < size:
        family.append([rng.choice(f"{AMINO_ACIDS}-") if rng.random() < 0.15 else letter
                       for letter in rng.choice(family)])
    return fasta(["".join(letters) for letters in family])


def backbone(rng: Random, size: int) -> bytes:
    """A compact chain of SIZE alpha carbons, as PDB."""
    radius = 3.5 * size ** (1 / 3)
    position = [0.0, 0.0, 0.0]
    heading = [1.0, 0.0, 0.0]
    lines = []
    for residue in range(1, size + 1):
        # The chain keeps part of its direction, and is drawn back towards the centre.
        heading = [along + rng.gauss(0, 0.6) - 0.3 * at / radius
                   for along, at in zip(heading, position)]
        length = math.hypot(*heading)
        heading = [along / length for along in heading]
        position = [at + CARBON_SPACING * along for at, along in zip(position, heading)]
        name = rng.choice(("ALA", "GLY", "LEU", "SER", "VAL", "GLU", "LYS", "ASP"))
        coordinates = "".join(f"{at:8.3f}" for at in position)
        lines.append(f"ATOM  {residue:5}  CA  {name} A{residue:4}    {coordinates}  1.00  0.00")
    return join_lines([*lines, "TER"])
